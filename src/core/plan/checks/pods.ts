import { goesFreely, needsBudget, neverAllowsFinding, overlapFinding } from "../../drain/budgets.ts";
import { finding, type Finding } from "../../findings/finding.ts";
import { refTo, titleOf, type Pod } from "../../kube/objects.ts";
import { judgePod, lossesOf } from "../../drain/pod-rules.ts";
import { CORDON_TAINT, isFinished, isTerminating, tolerates } from "../../kube/pods.ts";
import { unknownConstraints } from "../scheduler/unknowns.ts";
import { groupBy, listed } from "../../text.ts";
import { surgeObjection, type Model, type Replica } from "../model.ts";
import { withoutSurge } from "./troubles.ts";

type Check = (replica: Replica, model: Model) => Finding[];

const refusals: Check = ({ verdict }) => (verdict.action === "refuse" ? verdict.findings : []);

const losses: Check = ({ pod, verdict }, { policy, now, directory }) =>
  verdict.action === "remove" ? lossesOf(pod, policy, { now, isOrphan: directory.isOrphan }) : [];

const budgets: Check = (replica, model) => {
  const { pod, guards } = replica;
  const [guard] = guards;
  if (!guard || !needsBudget(pod)) return [];
  if (guards.length > 1)
    return [
      overlapFinding(
        pod,
        guards.map(({ sums }) => sums.budget),
      ),
    ];
  if (!guard.hopeless || goesFreely(pod, guard.sums)) return [];
  const objection = replica.healthy ? surgeObjection(model, replica) : "its pod is not ready";
  const found = neverAllowsFinding(pod, guard.sums, !objection);
  if (!objection) return model.surge ? [] : [found];
  return [
    model.surge || neverAllowsFinding(pod, guard.sums, true).remedy_parts
      ? withoutSurge(found, objection)
      : found,
  ];
};

const returns: Check = ({ pod, fate, workload, shape, home }) => {
  const say = (message: string, remedy: string): Finding[] => [
    finding("error", "PodReturns", refTo("Pod", pod), message, [
      `${remedy}, or leave it out with `,
      { option: "pod_selectors" },
    ]),
  ];
  if (workload?.boundTo)
    return say(
      `${titleOf(workload.ref)} names its node, so its replacement goes straight back there`,
      "replace nodeName with a nodeSelector",
    );
  if (fate !== "moves" || !tolerates(pod.spec, CORDON_TAINT) || !shape.pool.members.has(home)) return [];
  return say(
    "it tolerates the cordon, so its replacement may land on the node being drained",
    `stop it tolerating ${CORDON_TAINT.key}`,
  );
};

const lostClaims: Check = ({ pod, fate, workload }, { directory }) =>
  directory
    .claimsOf(pod)
    .filter((claim) => fate === "moves" && isTerminating(claim) && workload?.ref.kind !== "StatefulSet")
    .map(({ metadata: { name } }) =>
      finding(
        "error",
        "ClaimPending",
        refTo("Pod", pod),
        `its claim ${name} is being deleted, so its replacement could not start`,
        "save its data, and create the claim again",
      ),
    );

/** Finalizers that Kubernetes itself takes off. */
const passing = ["batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan"];
const OVERDUE_MS = 60_000;

function termination(pod: Pod, now: number, timeout: number): Finding[] {
  const holders = pod.metadata.finalizers?.filter((name) => !passing.includes(name)) ?? [];
  const grace = pod.spec?.terminationGracePeriodSeconds ?? 0;
  const say = (severity: "error" | "warning", message: string, remedy: string): Finding[] => [
    finding(severity, "StuckTerminating", refTo("Pod", pod), message, remedy),
  ];
  if (holders.length > 0)
    return isTerminating(pod)
      ? say(
          "error",
          `it is terminating, and held by the finalizer ${listed(holders)}`,
          "mend the controller that owns the finalizer",
        )
      : say(
          "warning",
          `it will not go until the finalizer ${listed(holders)} is taken off`,
          "check that the controller that owns the finalizer runs",
        );
  if (now - Date.parse(pod.metadata.deletionTimestamp ?? "") > OVERDUE_MS)
    return say(
      "error",
      `it should have gone at ${pod.metadata.deletionTimestamp}`,
      "see what its kubelet waits for, or set skip_wait_for_delete_timeout",
    );
  if (timeout > 0 && grace > timeout && !isFinished(pod))
    return say(
      "warning",
      `it may take ${grace} s to stop, and a drain has ${timeout} s`,
      "allow a longer timeout",
    );
  return [];
}

function unknownsOf(
  { pod, workload, shape }: Replica,
  { directory }: Model,
  isShared: (claim: string) => boolean,
): string[] {
  const unknown = unknownConstraints(pod.spec);
  for (const name of directory.claimNamesOf(pod)) {
    const claim = directory.claim(pod, name);
    const volume = directory.volumeOf(claim);
    const attachesOnce =
      volume?.spec?.csi && claim?.spec?.accessModes?.every((mode) => !mode.endsWith("Many"));
    if (!volume) unknown.push(`where the volume of the claim ${name} is`);
    else if (attachesOnce && shape.pool.nodes.length > 1 && isShared(`${pod.metadata.namespace}/${name}`))
      unknown.push(`whether the pods that share the ReadWriteOnce claim ${name} land together`);
  }
  const set = workload?.ref.kind === "StatefulSet" ? directory.get("StatefulSet", workload.ref) : undefined;
  const [next, own] = [set?.status?.updateRevision, pod.metadata.labels?.["controller-revision-hash"]];
  if (next && own && next !== own)
    unknown.push("the newer template from which its StatefulSet may replace it");
  return unknown;
}

/** What stands in the way whatever the order of the nodes. `timeout` is what a drain gives a pod to stop; 0 for any. */
export function podFindings(model: Model, pods: Pod[], timeout: number): Finding[] {
  const { rolled, inProgress, policy, now, directory } = model;
  const findings: Finding[] = [];
  const add = (pod: Pod, found: Finding[]): void => {
    for (const one of found) findings.push({ ...one, node: pod.spec?.nodeName });
  };
  const users = groupBy(
    model.replicas.flatMap(({ pod }) =>
      directory.claimNamesOf(pod).map((name) => `${pod.metadata.namespace}/${name}`),
    ),
    (claim) => claim,
  );
  const told = new Set<unknown>();

  for (const replica of model.replicas) {
    const { pod, verdict, home, workload, family } = replica;
    if (home < 0 || verdict.action === "skip" || !rolled.has(pod.spec?.nodeName ?? "")) continue;
    const isLeft = verdict.action === "refuse" && verdict.findings[0]?.code === "DaemonSetPod";
    for (const check of isLeft ? [refusals] : [refusals, losses, budgets, returns, lostClaims])
      add(pod, check(replica, model));

    if (replica.fate !== "moves" || told.has(family)) continue;
    for (const unknown of unknownsOf(replica, model, (claim) => users.get(claim)!.length > 1)) {
      told.add(family);
      const object = workload
        ? { kind: workload.ref.kind, namespace: workload.ref.namespace, name: workload.ref.name }
        : refTo("Pod", pod);
      add(pod, [
        finding(
          "warning",
          "UnknownConstraint",
          object,
          `the plan does not model ${unknown}`,
          "check by hand that its pods can move",
        ),
      ]);
    }
  }
  for (const pod of pods) {
    const node = pod.spec?.nodeName ?? "";
    if (!rolled.has(node) || (inProgress.has(node) && !pod.metadata.finalizers)) continue;
    const found = termination(pod, now, timeout);
    if (found.length > 0 && judgePod(pod, policy, { now, isOrphan: directory.isOrphan }).action !== "skip")
      add(pod, found);
  }
  return findings;
}
