import { budgetTitle, neverAllows, oneMoreWouldDo, type Tally } from "./budgets.ts";
import { messageOf } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { conditionOf, refTo, titleOf, type Claim, type Deployment, type Pod } from "../kube/objects.ts";
import { isUnschedulable, keeperOf } from "../kube/pods.ts";
import { readRecord, writeRecord } from "../kube/records.ts";
import { troubleOf } from "../workloads/pod-trouble.ts";

/**
 * The undo record is an annotation, and counts only beside the label of the same name. The label makes
 * surges cheap to find, and is not brought back by `kubectl rollout undo`, as an old annotation can be.
 */
export const SURGE_KEY = "slipway.k8s/surge";

export interface SurgeRecord {
  node: string;
  from: number;
  to: number;
  /** When the drain that made it has given up at the latest. Absent if it had no deadline. */
  expires?: string;
}

export function replicasOf(deployment: Deployment): number {
  return deployment.spec?.replicas ?? 1;
}

export function surgeOf(deployment: Deployment): SurgeRecord | undefined {
  const { labels, annotations } = deployment.metadata;
  if (labels?.[SURGE_KEY] === undefined) return undefined;
  return readRecord<SurgeRecord>(
    annotations?.[SURGE_KEY],
    `the annotation ${SURGE_KEY} on ${titleOf(refTo("Deployment", deployment))}`,
    ({ node, from, to }) => typeof node === "string" && Number.isInteger(from) && Number.isInteger(to),
  );
}

/** As `surgeOf`, but a record that cannot be read gives a warning, and so affects its Deployment alone. */
export function readSurge(deployment: Deployment): { record?: SurgeRecord; warning?: Finding } {
  try {
    return { record: surgeOf(deployment) };
  } catch (error) {
    const remedy = `check its replica count, then remove the label and the annotation ${SURGE_KEY}`;
    return {
      warning: finding("warning", "SurgeLeft", refTo("Deployment", deployment), messageOf(error), remedy),
    };
  }
}

export function surgePatch(record: SurgeRecord): object {
  return {
    metadata: { labels: { [SURGE_KEY]: "true" }, annotations: { [SURGE_KEY]: writeRecord(record) } },
    spec: { replicas: record.to },
  };
}

/** Takes the record off, and the extra replica too unless someone else has set the count since. */
export function undoPatch(deployment: Deployment, { from, to }: SurgeRecord): object {
  const metadata = { labels: { [SURGE_KEY]: null }, annotations: { [SURGE_KEY]: null } };
  return replicasOf(deployment) === to ? { metadata, spec: { replicas: from } } : { metadata };
}

export interface SurgeCase {
  deployment: Deployment;
  /** The claims that its pods mount. */
  claims: Claim[];
  autoscaled: boolean;
  /** The budgets that cover its pods. */
  tallies: Tally[];
}

type Objection = (surgeCase: SurgeCase) => string | false | undefined;

const objections: Objection[] = [
  ({ deployment }) => readSurge(deployment).warning && "the record of an earlier surge cannot be read",
  ({ deployment }) =>
    deployment.spec?.strategy?.type === "Recreate" &&
    "its Recreate strategy says that two pods must not run at once",
  ({ deployment }) => deployment.spec?.paused && "its rollout is paused",
  ({ deployment }) => isRolling(deployment) && "its rollout is not finished",
  ({ autoscaled }) => autoscaled && "an autoscaler owns its replica count",
  ({ deployment }) => {
    const keeper = keeperOf(deployment);
    return keeper && `${titleOf(keeper)} owns its replica count`;
  },
  ({ claims }) => {
    const single = claims.find(({ spec }) => !spec?.accessModes?.some((mode) => mode.endsWith("Many")));
    return (
      single && `its claim ${single.metadata.name} is ${single.spec?.accessModes?.[0] ?? "ReadWriteOnce"}`
    );
  },
  ({ tallies }) => tallies.length > 1 && "more than one budget covers its pods, which no replica count fixes",
  ({ tallies }) => {
    const hopeless = tallies.find((sums) => neverAllows(sums) && !oneMoreWouldDo(sums));
    return hopeless && `an extra replica would not satisfy ${budgetTitle(hopeless.budget)}`;
  },
];

/** Why an extra replica would be unsafe or gain nothing. Whether it has somewhere to land is the caller's to see. */
export function whyNotSurge(surgeCase: SurgeCase): string | undefined {
  return objections.map((objection) => objection(surgeCase)).find((reason) => typeof reason === "string");
}

export function isRolling({ status }: Deployment): boolean {
  return (status?.replicas ?? 0) > (status?.updatedReplicas ?? 0);
}

/** What keeps the extra replica from ever starting on another node. */
export function obstacleToSurge(deployment: Deployment, active: Pod[], node: string): string | undefined {
  const failure = conditionOf(deployment, "ReplicaFailure");
  if (failure?.status === "True") return `it cannot be created (${failure.message})`;
  const unplaced = active.find(isUnschedulable);
  if (unplaced) return `it has nowhere to land: ${troubleOf(unplaced).phrase}`;
  const allHere =
    active.length >= replicasOf(deployment) && active.every((pod) => pod.spec?.nodeName === node);
  return allHere ? "it tolerates the cordon, and landed on the same node" : undefined;
}
