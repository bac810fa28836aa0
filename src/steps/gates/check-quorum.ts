import { isError, type Finding } from "../../core/findings/finding.ts";
import {
  controlPlaneOf,
  controlPlaneRisks,
  MEMBER_PODS,
  membersOf,
  quorumRisks,
  type Member,
} from "../../core/gates/quorum.ts";
import { questionsFor, type EtcdQuestion } from "../../core/gates/etcd-service.ts";
import { titleOf, type Node } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import { unlessForbidden } from "../shared/optional.ts";

const PATIENCE_SECONDS = 60;
const POLL_MS = 1000;
/** A kubelet renews its Lease every 10 s, but a dead one's node stays Ready for 50 s. */
const OVERDUE_MS = 15_000;

/** When the member's kubelet last renewed its Lease. Undefined where that cannot be known. */
async function heartbeatOf({ read }: Context, name: string): Promise<string | undefined> {
  const lease = await read.get("Lease", { namespace: "kube-node-lease", name }).catch(unlessForbidden);
  return lease?.spec?.renewTime;
}

/**
 * Whether etcd can spare the wave's nodes now. Every other member counts by its real health, whatever a roll
 * has noted on its node. One that is restarting gets `seconds` to return; check mode looks once.
 */
export async function checkQuorum(
  context: Context,
  allNodes: Node[],
  wave: readonly string[],
  seconds = PATIENCE_SECONDS,
): Promise<Finding[]> {
  const { read, clock } = context;
  const end = clock.now() + seconds * 1000;
  const alarm = new Alarm(context);
  const firstBeats = new Map<string, string>();

  // A kubelet whose clock is behind only looks overdue, and clears itself by its next heartbeat.
  async function heard(member: Member): Promise<Member> {
    if (member.trouble || wave.includes(member.node) || !context.write.stores) return member;
    const beat = await heartbeatOf(context, member.node);
    if (!beat || clock.now() - Date.parse(beat) < OVERDUE_MS) return member;
    if (!firstBeats.has(member.node)) firstBeats.set(member.node, beat);
    if (firstBeats.get(member.node) !== beat) return member;
    return { ...member, trouble: `its kubelet has been silent since ${beat}` };
  }

  for (let nodes = allNodes; ; nodes = await read.list("Node")) {
    const etcd = membersOf(nodes, await read.list("Pod", MEMBER_PODS));
    const [members, risksOf] =
      etcd.length > 0 ? [etcd, quorumRisks] : [controlPlaneOf(nodes), controlPlaneRisks];
    if (!members.some(({ node }) => wave.includes(node))) return [];
    const risks = risksOf(await Promise.all(members.map(heard)), wave);
    if (!risks.some(isError) || !context.write.stores || clock.now() >= end) return risks;
    context.progress({
      headline: "Waiting until the control plane can spare a node",
      waiting: risks.map(({ object, message }) => ({ name: titleOf(object), reason: message })),
    });
    await alarm.wait(POLL_MS);
  }
}

/** What each control-plane host should ask an etcd that runs outside the cluster. */
export async function etcdQuestions({ read }: Context, nodes: Node[]): Promise<Record<string, EtcdQuestion>> {
  if (controlPlaneOf(nodes).length === 0) return {};
  return questionsFor(nodes, await read.list("Pod", MEMBER_PODS));
}
