import { budgetTitle, neverAllows, oneMoreWouldDo, type Tally } from "./budgets.ts";
import { messageOf } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { refTo, titleOf, type Claim, type Deployment, type Pod } from "../kube/objects.ts";
import { controllerOf, HASH_LABEL, SURGE_KEY, workloadOf } from "../kube/pods.ts";
import { readRecord, writeRecord } from "../kube/records.ts";
import { exclusiveDisks } from "../plan/scheduler/unknowns.ts";

// A surge takes a pod out of its ReplicaSet, which then makes a successor. The pod keeps its other labels and goes
// on serving. The replica count never changes, so no autoscaler or GitOps tool sets it back.

/** What carries a surge's record. Earlier releases raised the replica count, and put it on the Deployment. */
export type SurgeCarrier = Pod | Deployment;

/** The annotation that undoes a surge. It counts only beside the label of the same name, by which it is found. */
export interface SurgeRecord {
  node: string;
  /** How many pods the Deployment asks for, and how many it has with the surge. */
  from: number;
  to: number;
  /** On a pod: the ReplicaSet that it came from. */
  replicaSet?: { name: string; uid: string; hash: string };
  /** On a Deployment: when the drain that made it has given up at the latest. */
  expires?: string;
}

export function isPod(carrier: SurgeCarrier): carrier is Pod {
  return "containers" in (carrier.spec ?? {});
}

export function replicasOf(deployment: Deployment): number {
  return deployment.spec?.replicas ?? 1;
}

export function surgeOf(carrier: SurgeCarrier): SurgeRecord | undefined {
  const { labels, annotations } = carrier.metadata;
  if (labels?.[SURGE_KEY] === undefined) return undefined;
  return readRecord<SurgeRecord>(
    annotations?.[SURGE_KEY],
    `the annotation ${SURGE_KEY} on ${titleOf(refTo(isPod(carrier) ? "Pod" : "Deployment", carrier))}`,
    ({ node, from, to, replicaSet }) =>
      typeof node === "string" &&
      Number.isInteger(from) &&
      Number.isInteger(to) &&
      (!isPod(carrier) || Boolean(replicaSet?.name && replicaSet.uid && replicaSet.hash)),
  );
}

/** `name` is the Deployment's. A record that cannot be read gives a warning, and so affects nothing else. */
export function readSurge(carrier: SurgeCarrier): { name: string; record?: SurgeRecord; warning?: Finding } {
  const { name } = (isPod(carrier) && workloadOf(carrier)) || carrier.metadata;
  try {
    return { name, record: surgeOf(carrier) };
  } catch (error) {
    const [kind, remedy] = isPod(carrier)
      ? (["Pod", `delete this pod once Deployment ${name} has another that is ready`] as const)
      : ([
          "Deployment",
          `check its replica count, then remove the label and the annotation ${SURGE_KEY}`,
        ] as const);
    return { name, warning: finding("warning", "SurgeLeft", refTo(kind, carrier), messageOf(error), remedy) };
  }
}

/**
 * Nothing where the pod is in no ReplicaSet. The Deployment becomes a plain owner: the pod then goes when that is
 * deleted, and a GitOps tool does not prune it as a stray.
 */
export function surgePatch(pod: Pod, deployment: Deployment): object | undefined {
  const { labels, ownerReferences = [] } = pod.metadata;
  const [controller, hash] = [controllerOf(pod), labels?.[HASH_LABEL]];
  if (!controller || !hash) return undefined;
  const from = replicasOf(deployment);
  const replicaSet = { name: controller.name, uid: controller.uid, hash };
  const record: SurgeRecord = { node: pod.spec?.nodeName ?? "", from, to: from + 1, replicaSet };
  const { name, uid } = deployment.metadata;
  return {
    metadata: {
      labels: { [HASH_LABEL]: null, [SURGE_KEY]: "true" },
      annotations: { [SURGE_KEY]: writeRecord(record) },
      ownerReferences: [
        ...ownerReferences.filter((owner) => owner !== controller),
        { apiVersion: "apps/v1", kind: "Deployment", name, uid },
      ],
    },
  };
}

/** A pod goes back to its ReplicaSet. A Deployment gets its count back, unless someone else has set that since. */
export function undoPatch(carrier: SurgeCarrier, { from, to, replicaSet }: SurgeRecord): object {
  const metadata = { labels: { [SURGE_KEY]: null }, annotations: { [SURGE_KEY]: null } };
  if (!isPod(carrier))
    return replicasOf(carrier) === to ? { metadata, spec: { replicas: from } } : { metadata };
  const { hash, ...owner } = replicaSet!;
  const others = carrier.metadata.ownerReferences?.filter(({ kind }) => kind !== "Deployment") ?? [];
  return {
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [HASH_LABEL]: hash },
      ownerReferences: [...others, { apiVersion: "apps/v1", kind: "ReplicaSet", ...owner, controller: true }],
    },
  };
}

export interface SurgeCase {
  pod: Pod;
  deployment: Deployment;
  /** The claims that the pod mounts. */
  claims: Claim[];
  /** The budgets that cover it. */
  tallies: Tally[];
}

/** Whether the claim's volume can be on one node only. */
export function attachesOnce({ spec }: Claim): boolean {
  return !spec?.accessModes?.some((mode) => mode.endsWith("Many"));
}

type Objection = (surgeCase: SurgeCase) => string | false | undefined;

const objections: Objection[] = [
  ({ deployment }) =>
    deployment.spec?.strategy?.type === "Recreate" &&
    "its Recreate strategy says that two pods must not run at once",
  ({ deployment }) =>
    parseInt(String(deployment.spec?.strategy?.rollingUpdate?.maxSurge), 10) === 0 &&
    "its maxSurge of 0 says that it must not have an extra pod",
  ({ claims }) => {
    const single = claims.find(attachesOnce);
    return (
      single && `its claim ${single.metadata.name} is ${single.spec?.accessModes?.[0] ?? "ReadWriteOnce"}`
    );
  },
  ({ pod }) => {
    const disk = pod.spec?.volumes?.find((volume) => exclusiveDisks.some((kind) => kind in volume));
    return disk && `its volume ${disk.name} can be on one node only`;
  },
  ({ tallies }) => tallies.length > 1 && "more than one budget covers its pods, which no replica count fixes",
  ({ tallies }) => {
    const hopeless = tallies.find((sums) => neverAllows(sums) && !oneMoreWouldDo(sums));
    return hopeless && `an extra replica would not satisfy ${budgetTitle(hopeless.budget)}`;
  },
  ({ tallies: [sums] }) => {
    const { matchLabels = {}, matchExpressions = [] } = sums?.budget.spec?.selector ?? {};
    const usesHash = HASH_LABEL in matchLabels || matchExpressions.some(({ key }) => key === HASH_LABEL);
    return (
      sums && usesHash && `${budgetTitle(sums.budget)} selects by ${HASH_LABEL}, which a surge takes off`
    );
  },
];

/** Why an extra replica would be unsafe or gain nothing. Whether it has somewhere to land is the caller's to see. */
export function whyNotSurge(surgeCase: SurgeCase): string | undefined {
  return objections.map((objection) => objection(surgeCase)).find((reason) => typeof reason === "string");
}
