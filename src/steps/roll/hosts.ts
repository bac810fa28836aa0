import { InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { etcdRisks, type EtcdAnswer, type EtcdQuestion } from "../../core/gates/etcd-service.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { kubeletVersionOf, nameOf, type Node } from "../../core/kube/objects.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { firstControlPlane } from "../../core/roll/agenda.ts";
import { checkSettingsAgree, hostFindings, matchHosts, wrongHosts } from "../../core/roll/hosts.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { OpenState } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { checkVariables } from "../../options/role/check-variables.ts";
import type { Context } from "../../ports.ts";
import { judgeHosts } from "../hosts/judge-hosts.ts";
import type { HostArgs, RoleArgs } from "./scene.ts";

/** A host's node, as the user's tasks get it in slipway_node. */
export interface HostNode {
  name: string;
  control_plane: boolean;
  etcd: boolean;
  kubelet_version?: string;
  /** An earlier run of this roll has cordoned it. */
  resumed: boolean;
  /** These two are right once there is a plan. */
  wave?: number;
  first_control_plane: boolean;
  /** For the role alone: what marks its tasks among the host's processes, whether one may be running, and whom to ask about etcd. */
  role: { mark: string; busy: boolean; etcd?: EtcdQuestion };
}

export interface Member {
  host: HostArgs;
  node: Node;
}

/** What can be checked without the cluster. */
export function checkHosts({ hosts }: RoleArgs): void {
  checkVariables([...new Set(hosts.flatMap(({ variables = [] }) => variables))]);
  checkSettingsAgree(hosts);
}

export function tasksOf({ hosts }: RoleArgs): string[] {
  return [...new Set(hosts.flatMap(({ tasks }) => tasks ?? []))];
}

/** The hosts that the selector leaves, each with its node. */
export function membersOf(
  { hosts, selector }: RoleArgs,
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

/** The hosts that have something to say before the plan. One that failed its checks is not asked. */
export function hostsToAsk(
  members: Member[],
  roll: RollRecord,
  questions: Record<string, EtcdQuestion>,
): string[] {
  if (members.some(({ host }) => host.did?.includes("preflight") || host.lost)) return [];
  return members
    .filter(
      ({ host, node }) => !host.absent && !host.problems?.length && !roll.skipped?.includes(nameOf(node)),
    )
    .filter(({ host, node }) => host.hooks?.includes("preflight") || nameOf(node) in questions)
    .map(({ host }) => host.name);
}

export function describeHosts(
  state: OpenState,
  members: Member[],
  questions: Record<string, EtcdQuestion>,
): Record<string, HostNode> {
  const first = firstControlPlane(state);
  const describe = (node: Node): HostNode => {
    const { name, uid, labels = {} } = node.metadata;
    const record = nodeRecordOf(node);
    const busy = record?.phase === "upgrading";
    return {
      name,
      control_plane: isControlPlane(node),
      etcd: "node-role.kubernetes.io/etcd" in labels,
      kubelet_version: kubeletVersionOf(node),
      resumed: record?.roll === state.roll.id,
      wave: state.nodes.get(name)?.wave,
      first_control_plane: name === first,
      role: { mark: uid, busy, etcd: busy ? undefined : questions[name] },
    };
  };
  return Object.fromEntries(members.map(({ host, node }) => [host.name, describe(node)]));
}

export function etcdFindings(host: HostArgs | undefined, node: Node, all: Node[]): Finding[] {
  return host?.etcd ? etcdRisks(host.etcd as EtcdAnswer, nameOf(node), all) : [];
}

/** What the hosts have shown, before any write. */
export async function findingsOfHosts(
  context: Context,
  {
    members,
    pending,
    cluster,
    target,
  }: { members: Member[]; pending: Node[]; cluster: ClusterState; target?: string },
): Promise<Finding[]> {
  const names = new Set(pending.map(nameOf));
  const toDo = members.filter(({ node }) => names.has(nameOf(node)));
  return [
    ...wrongHosts(members),
    ...toDo.flatMap(({ host, node }) => [...hostFindings(host), ...etcdFindings(host, node, cluster.nodes)]),
    ...(await judgeHosts(context, toDo, cluster, target)),
  ];
}
