import { InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { etcdRisks, type EtcdAnswer, type EtcdQuestion } from "../../core/gates/etcd-service.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { kubeletVersionOf, nameOf, type Node } from "../../core/kube/objects.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { poolsOf, type Pool } from "../../core/plan/pools.ts";
import { firstControlPlane } from "../../core/roll/agenda.ts";
import { matchHosts } from "../../core/roll/hosts.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { OpenState } from "../../core/roll/state.ts";
import type { HostArgs, RoleArgs, Told } from "./scene.ts";

export type Member = { host: HostArgs; node: Node; name: string };

/** The hosts that the selector leaves, each with its node, and errors for those whose node has gone. */
export type Party = { members: Member[]; nodes: Node[]; pools: Pool[]; gone: Finding[] };

export function partyOf(args: RoleArgs, all: Node[], roll?: RollRecord): Party {
  const { matched, gone } = matchHosts(args.hosts, all, roll);
  const wanted = parseSelector(args.selector ?? "");
  const members = args.hosts.flatMap((host) => {
    const node = matched.get(host.name);
    return node && matches(wanted, node.metadata.labels) ? [{ host, node, name: nameOf(node) }] : [];
  });
  if (args.selector && members.length === 0)
    throw new InputError(`no host's node matches slipway_selector "${args.selector}"`);
  const nodes = members.map(({ node }) => node);
  const limits = Object.fromEntries(members.map(({ host, name }) => [name, host.max_unavailable]));
  return { members, nodes, gone, pools: poolsOf(nodes, args, limits) };
}

type Questions = Record<string, EtcdQuestion>;

/** The hosts that have something to say before the plan. One that failed its checks is not asked. */
export function hostsToAsk(members: Member[], { skipped }: RollRecord, questions: Questions): string[] {
  if (members.some(({ host }) => host.did?.includes("preflight") || host.lost)) return [];
  return members
    .filter(({ host, name }) => !host.absent && !host.problems?.length && !skipped?.includes(name))
    .filter(({ host, name }) => host.hooks?.includes("preflight") || name in questions)
    .map(({ host }) => host.name);
}

/** Each host's node, as the user's tasks get it in slipway_node. Its wave and the first are right once there is a plan. */
export function describeHosts(state: OpenState, members: Member[], questions: Questions): Told["hosts"] {
  const first = firstControlPlane(state);
  const described = members.map(({ host, node }) => {
    const { name, uid, labels = {} } = node.metadata;
    const record = nodeRecordOf(node);
    const busy = record?.phase === "upgrading";
    const shown = {
      name,
      control_plane: isControlPlane(node),
      etcd: "node-role.kubernetes.io/etcd" in labels,
      kubelet_version: kubeletVersionOf(node),
      resumed: record?.roll === state.roll.id,
      wave: state.nodes.get(name)?.wave,
      first_control_plane: name === first,
      // For the role alone: what marks its tasks among the host's processes, and whether one may be running.
      role: { mark: uid, busy, etcd: busy ? undefined : questions[name] },
    };
    return [host.name, shown] as const;
  });
  return Object.fromEntries(described);
}

export function etcdFindings(host: HostArgs | undefined, node: Node, all: Node[]): Finding[] {
  return host?.etcd ? etcdRisks(host.etcd as EtcdAnswer, nameOf(node), all) : [];
}
