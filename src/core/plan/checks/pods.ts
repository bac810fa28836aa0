import { judgePod } from "../../drain/judge.ts";
import { NOT_SELECTED } from "../../drain/pod-rules.ts";
import { finding, podFinding, type Finding } from "../../findings/finding.ts";
import { refTo, type Pod } from "../../kube/objects.ts";
import { isMirror, isPerNode, isTerminating } from "../../kube/pods.ts";
import { operatorOf } from "../../operators/operators.ts";
import { groupBy, listed } from "../../text.ts";
import type { Model, Replica } from "../model.ts";
import { systemOf } from "../scheduler/systems.ts";
import { KEEP_TO_SYSTEM } from "./obstacles.ts";
import { unknownConstraints } from "../scheduler/unknowns.ts";

type Check = (replica: Replica, model: Model) => Finding[];

const judged: Check = ({ pod, verdict }, { inProgress }) =>
  // A node that a roll left half done may be down, and is Ready again before the roll goes on.
  inProgress.has(pod.spec?.nodeName ?? "") && !pod.metadata.finalizers
    ? verdict.findings.filter(({ code }) => code !== "StuckTerminating")
    : verdict.findings;

const losses: Check = ({ fate, losses }) => (fate === "stays" ? [] : losses.map((loss) => loss.finding));

const slowToStop =
  (timeout: number): Check =>
  ({ pod, verdict }) => {
    const grace = pod.spec?.terminationGracePeriodSeconds ?? 0;
    if (timeout === 0 || grace <= timeout || verdict.findings.some(({ code }) => code === "StuckTerminating"))
      return [];
    const message = `it may take ${grace} s to stop, and a drain waits ${timeout} s for that`;
    return [podFinding("warning", "StuckTerminating", pod, message, ["raise ", { option: "drain.timeout" }])];
  };

/** Static and DaemonSet pods always go down with their node. */
function leftBySelector({ pod, verdict }: Replica): Finding[] {
  if (verdict.reason !== NOT_SELECTED || isMirror(pod) || isPerNode(pod)) return [];
  const message =
    "the pod selectors leave it out of the drain, so it goes down with its node, past any budget";
  return [
    podFinding("warning", "Downtime", pod, message, [
      "plan for that, or let ",
      { option: "pod_selectors" },
      " match it",
    ]),
  ];
}

const pinnedSiblings: Check = ({ pod, verdict, workload, home }) => {
  const operator = verdict.lifted?.length && verdict.when !== "never" ? operatorOf(pod) : undefined;
  if (!operator?.needsSiblingsElsewhere) return [];
  const pinned = workload?.replicas.find(
    (one) => one.pod !== pod && one.home === home && one.shape.usable.nodes.length < 2,
  );
  if (!pinned) return [];
  const { name } = pinned.pod.metadata;
  const message = `${operator.name} lets it go only when ${name} is ready on another node, and ${name} cannot leave this one`;
  return [
    podFinding("error", "PinnedToNode", pod, message, `replace ${name} with an instance on another node`),
  ];
};

const lostClaims: Check = ({ pod, fate, workload }, { directory }) =>
  directory
    .claimsOf(pod)
    .filter((claim) => fate === "moves" && isTerminating(claim) && workload?.ref.kind !== "StatefulSet")
    .map(({ metadata: { name } }) =>
      podFinding(
        "error",
        "ClaimPending",
        pod,
        `its claim ${name} is being deleted, so its replacement could not start`,
        "save its data, and create the claim again",
      ),
    );

const otherSystems: Check = ({ pod, shape }, { fleet }) => {
  const others = shape.usable.otherSystem.map((node) => fleet.nodes[node]!);
  if (!others[0]) return [];
  const names = listed(others.map(({ metadata }) => metadata.name));
  const message = `nothing keeps its replacement off ${names}, whose system is ${systemOf(others[0])}; it cannot start there, so the plan counts no room there`;
  return [podFinding("warning", "UnknownConstraint", pod, message, KEEP_TO_SYSTEM)];
};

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
    else if (attachesOnce && shape.usable.nodes.length > 1 && isShared(`${pod.metadata.namespace}/${name}`))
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
  const { rolled, inProgress, policy, around, directory } = model;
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
  const simulated = new Set<Pod>();
  const checks = [judged, pinnedSiblings, losses, lostClaims, slowToStop(timeout)];

  for (const replica of model.replicas) {
    const { pod, verdict, home, workload, family } = replica;
    if (home < 0 || !rolled.has(pod.spec?.nodeName ?? "")) continue;
    simulated.add(pod);
    for (const check of verdict.when === "stays" ? [leftBySelector] : checks) add(pod, check(replica, model));

    if (replica.fate !== "moves" || told.has(family)) continue;
    const mayStray = otherSystems(replica, model);
    if (mayStray.length > 0) told.add(family);
    add(pod, mayStray);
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
  // A pod that has finished or is terminating needs no place, but can still hold up the drain.
  for (const pod of pods) {
    const node = pod.spec?.nodeName ?? "";
    if (simulated.has(pod) || !rolled.has(node) || (inProgress.has(node) && !pod.metadata.finalizers))
      continue;
    add(pod, judgePod(pod, policy, around).findings);
  }
  return findings;
}
