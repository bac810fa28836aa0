import { finding, type Finding } from "../../core/findings/finding.ts";
import {
  refTo,
  type Budget,
  type Deployment,
  type Node,
  type Pod,
  type PodSpec,
} from "../../core/kube/objects.ts";
import { isFinished, type WorkloadRef } from "../../core/kube/pods.ts";
import { couldHost } from "../../core/plan/scheduler/could-host.ts";
import { requiredPeerTerms } from "../../core/plan/scheduler/peers.ts";
import { hasRoom, hostPortsOf, requestsOf } from "../../core/plan/scheduler/requests.ts";
import { whyNotSurge } from "../../core/drain/surge.ts";
import { podsOn, type Context } from "../../ports.ts";
import { readTally } from "./read-facts.ts";
import type { Survey } from "./survey.ts";

/** Whether a budget's status is like that of one which allows no eviction even with every pod ready. */
export function mayNeverAllow({ status }: Budget): boolean {
  return (status?.expectedPods ?? 0) <= (status?.desiredHealthy ?? 0);
}

export function declined({ kind, namespace, name }: WorkloadRef, reason: string): Finding {
  const remedy =
    "fix that if it must stay up: until then it is drained without a surge, and only a budget would hold it";
  return finding(
    "warning",
    "SurgeDeclined",
    { kind, namespace, name },
    `no extra replica: ${reason}`,
    remedy,
  );
}

/** The nodes that could take a pod's successor, if they had room. */
export async function hostsFor(
  context: Context,
  { costs, targets }: Survey,
  pod: Pod,
): Promise<Node[] | undefined> {
  const draining = new Set(targets.map(({ node }) => node.metadata.name));
  const nodes = await costs.reader.nodes(context);
  return nodes?.filter((node) => !draining.has(node.metadata.name) && couldHost(pod.spec, node));
}

export async function whyNoSurge(
  context: Context,
  survey: Survey,
  pod: Pod,
  deployment: Deployment,
): Promise<string | undefined> {
  const budgets = survey.held.reader.budgetsOf(pod) ?? [];
  const [tallies, storage] = await Promise.all([
    Promise.all(budgets.map((budget) => readTally(context, budget, survey.optional))),
    survey.costs.reader.storageOf(context, pod),
  ]);
  const unread = [...storage].find(([, { claim }]) => !claim);
  if (unread) return `its claim ${unread[0]} could not be read`;
  const claims = [...storage.values()].flatMap(({ claim }) => claim ?? []);
  const objection = whyNotSurge({ pod, deployment, claims, tallies });
  if (objection) return objection;
  const isStuck =
    deployment.spec?.template.spec?.nodeName ?? (await hostsFor(context, survey, pod))?.length === 0;
  return isStuck ? "it has nowhere to land, as no other node would take it" : undefined;
}

/**
 * For a forecast: a real surge leaves this to the scheduler. Pods that `like` could preempt do not count. The room
 * is contested if the replacements of `rivals`, which are evicted meanwhile, could take it on every node.
 */
export async function roomFor(
  { read }: Context,
  like: Pod,
  template: PodSpec | undefined,
  nodes: Node[],
  rivals: Pod[],
): Promise<"enough" | "contested" | "none"> {
  const priorityOf = ({ spec }: Pod): number => spec?.priority ?? 0;
  const stays = (pod: Pod): boolean => !isFinished(pod) && priorityOf(pod) >= priorityOf(like);
  const wanted = requestsOf(template);
  const unplaced = new Set(rivals.filter(stays));
  let room: "contested" | "none" = "none";
  for (const node of nodes) {
    const pods = await read.list("Pod", podsOn(node.metadata.name));
    const taken = pods.filter(stays).map(({ spec }) => requestsOf(spec));
    if (!hasRoom(node, wanted, taken)) continue;
    room = "contested";
    for (const rival of unplaced) {
      if (!couldHost(rival.spec, node) || !hasRoom(node, requestsOf(rival.spec), taken)) continue;
      taken.push(requestsOf(rival.spec));
      unplaced.delete(rival);
      if (!hasRoom(node, wanted, taken)) break;
    }
    if (hasRoom(node, wanted, taken)) return "enough";
  }
  return room;
}

export function contested(deployment: Deployment): Finding {
  const message =
    "other evicted pods may take the last room for its extra replica, and it would then get none";
  return finding(
    "warning",
    "SurgeDeclined",
    refTo("Deployment", deployment),
    message,
    "make room on another node",
  );
}

/** Where a pod's place depends on the other pods, only the plan reads enough to find one. */
export function unweighedPeers(deployment: Deployment): Finding[] {
  const spec = deployment.spec?.template.spec;
  const rules = [
    ...requiredPeerTerms(spec, "podAffinity"),
    ...requiredPeerTerms(spec, "podAntiAffinity"),
    ...(spec?.topologySpreadConstraints ?? []).filter((one) => one.whenUnsatisfiable === "DoNotSchedule"),
    ...hostPortsOf(spec),
  ];
  const message = "its budget needs an extra replica, and its rules about other pods may leave that no node";
  const remedy = "read what the plan says, which follows those rules";
  return rules.length > 0
    ? [finding("warning", "NotChecked", refTo("Deployment", deployment), message, remedy)]
    : [];
}
