import { InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { etcdRisks, type EtcdAnswer, type EtcdQuestion } from "../../core/gates/etcd-service.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { kubeletVersionOf, nameOf, type Node } from "../../core/kube/objects.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { firstControlPlane } from "../../core/roll/agenda.ts";
import { matchHosts } from "../../core/roll/hosts.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { OpenState } from "../../core/roll/state.ts";
import type { HostArgs, RoleArgs, Told } from "./scene.ts";

export interface Member {
  host: HostArgs;
  node: Node;
}

/** The hosts that the selector leaves, each with its node. */
export function membersOf(
  { hosts, selector }: RoleArgs,
  nodes: Node[],
  roll?: RollRecord,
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

type Questions = Record<string, EtcdQuestion>;

/** The hosts that have something to say before the plan. One that failed its checks is not asked. */
export function hostsToAsk(members: Member[], { skipped }: RollRecord, questions: Questions): string[] {
  if (members.some(({ host }) => host.did?.includes("preflight") || host.lost)) return [];
  return members
    .filter(({ host, node }) => !host.absent && !host.problems?.length && !skipped?.includes(nameOf(node)))
    .filter(({ host, node }) => host.hooks?.includes("preflight") || nameOf(node) in questions)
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
