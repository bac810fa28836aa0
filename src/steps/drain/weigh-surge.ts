import { covers, neverAllows } from "../../core/drain/budgets.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { refTo, type Deployment, type Node, type Pod, type PodSpec } from "../../core/kube/objects.ts";
import { isFinished, isHealthy, workloadOf } from "../../core/kube/pods.ts";
import { couldHost } from "../../core/plan/scheduler/could-host.ts";
import { hasRoom, requestsOf } from "../../core/plan/scheduler/requests.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { whyNotSurge } from "../../core/drain/surge.ts";
import { podsOn, type Context, type Query } from "../../ports.ts";
import { readTally } from "./read-surroundings.ts";
import type { Survey } from "./survey.ts";

export type SurgeVerdict =
  { action: "surge"; nodes: Node[] } | { action: "none" } | { action: "decline"; reason: string };

export function deploymentNameOf(pod: Pod): string | undefined {
  const workload = workloadOf(pod);
  return workload?.kind === "Deployment" ? workload.name : undefined;
}

export function podsOfQuery({ metadata, spec }: Deployment): Query {
  return { namespace: metadata.namespace, labelSelector: formatSelector(spec?.selector ?? {}) };
}

export function declined(deployment: Deployment, reason: string): Finding {
  const remedy =
    "fix that if it must stay up: until then it is drained without a surge, and its budget still holds";
  return finding(
    "warning",
    "SurgeDeclined",
    refTo("Deployment", deployment),
    `no extra replica: ${reason}`,
    remedy,
  );
}

/** `pods` are the Deployment's. */
export async function weighSurge(
  context: Context,
  survey: Survey,
  deployment: Deployment,
  pods: Pod[],
): Promise<SurgeVerdict> {
  const { read } = context;
  const { namespace, name } = deployment.metadata;
  const draining = new Set(survey.targets.map(({ node }) => node.metadata.name));
  const healthy = pods.filter(isHealthy);
  const going = healthy.filter(
    (pod) => draining.has(pod.spec?.nodeName ?? "") && survey.filter(pod).action === "remove",
  );
  const budgets = [...(survey.budgets?.items.values() ?? [])].filter((budget) =>
    going.some((pod) => covers(budget, pod)),
  );
  const tallies = await Promise.all(budgets.map((budget) => readTally(context, budget, survey.optional)));
  const staysUp =
    going.length < healthy.length ||
    (!survey.policy.disableEviction && tallies.some(({ needed }) => needed > 0));
  if (going.length === 0 || (staysUp && !tallies.some(neverAllows))) return { action: "none" };

  const template = deployment.spec?.template.spec;
  const claimNames = (template?.volumes ?? []).flatMap(
    (volume) => volume.persistentVolumeClaim?.claimName ?? [],
  );
  const [autoscalers, claims, nodes] = await Promise.all([
    read.list("HorizontalPodAutoscaler", { namespace }),
    Promise.all(claimNames.map((claim) => read.get("PersistentVolumeClaim", { namespace, name: claim }))),
    read.list("Node", {}, (node) =>
      !draining.has(node.metadata.name) && couldHost(template, node) ? node : undefined,
    ),
  ]);
  const autoscaled = autoscalers.some(
    ({ spec }) => spec?.scaleTargetRef.kind === "Deployment" && spec.scaleTargetRef.name === name,
  );
  const reason =
    whyNotSurge({ deployment, claims: claims.filter((claim) => claim !== undefined), autoscaled, tallies }) ??
    (nodes.length === 0 || template?.nodeName
      ? "it has nowhere to land, as no other node would take it"
      : undefined);
  return reason ? { action: "decline", reason } : { action: "surge", nodes };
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
