import { InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { checkSettingsAgree, hostNotReady, matchHosts } from "../../core/roll/hosts.ts";
import { phaseIn } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { count } from "../../core/text.ts";
import { checkVariables } from "../../options/role/check-variables.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import type { HostArgs, RollArgs } from "./args.ts";
import { lostHosts } from "./prepared.ts";
import { loadRoll } from "./store.ts";

/** A host's node, as the user's tasks get it in slipway_node. */
export interface HostNode {
  name: string;
  control_plane: boolean;
  etcd: boolean;
  kubelet_version?: string;
  /** An earlier run of this roll has cordoned it. */
  resumed: boolean;
  /** These three come with the plan. `verified`: only its workloads are still to be waited for. */
  wave?: number;
  first_control_plane?: boolean;
  verified?: boolean;
}

export interface Member {
  host: HostArgs;
  node: Node;
}

/** What can be checked without the cluster. Throws for bad input. */
export function checkHosts(args: RollArgs): Finding[] {
  const { hosts = [], variables, step } = args;
  const lost = lostHosts(args).map((name) => hostNotReady(name, "it was lost in its preflight hooks"));
  if (hosts.length === 0) throw new InputError(`the step ${step} needs hosts`);
  const unread = checkVariables([
    ...new Set([...variables, ...hosts.flatMap((host) => host.variables ?? [])]),
  ]);
  checkSettingsAgree(hosts);
  return [...unread, ...lost];
}

/** The hosts that the selector leaves, each with its node. */
export function membersOf(
  { hosts = [], selector }: RollArgs,
  nodes: Node[],
  roll: RollRecord | undefined,
): { members: Member[]; gone: Finding[] } {
  const { matched, gone } = matchHosts(hosts, nodes, roll);
  const wanted = parseSelector(selector ?? "");
  const members = hosts.flatMap((host) => {
    const node = matched.get(host.name);
    return node && matches(wanted, node.metadata.labels) ? [{ host, node }] : [];
  });
  if (selector && members.length === 0)
    throw new InputError(`no host's node matches slipway_selector "${selector}"`);
  return { members, gone };
}

export function describeNode(node: Node, roll: string | undefined): HostNode {
  const { name, labels = {} } = node.metadata;
  const control_plane = isControlPlane(node);
  return {
    name,
    control_plane,
    etcd: "node-role.kubernetes.io/etcd" in labels,
    kubelet_version: kubeletVersionOf(node),
    resumed: phaseIn(roll, node) !== undefined,
  };
}

/** For the preflight hooks, which run before there is a plan. A host that failed its checks gets none. */
export async function match(
  context: Context,
  args: RollArgs,
): Promise<Outcome & { hosts: Record<string, HostNode> }> {
  checkHosts({ ...args, expected_hosts: [] });
  const [nodes, latest] = await Promise.all([context.read.list("Node"), loadRoll(context, args.namespace)]);
  const open = latest?.state === "running" ? latest : undefined;
  const hosts = membersOf(args, nodes, open)
    .members.filter(
      ({ host, node }) => !host.problems?.length && !open?.skipped?.includes(node.metadata.name),
    )
    .map(({ host, node }) => [host.name, describeNode(node, open?.id)] as const);
  return {
    msg: `found the nodes of ${count(hosts.length, "host")}`,
    findings: [],
    hosts: Object.fromEntries(hosts),
  };
}
