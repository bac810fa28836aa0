import { finding, type Finding } from "../findings/finding.ts";
import { isReady, pathOf, refTo, titleOf, type Claim, type ObjectRef, type Pod } from "../kube/objects.ts";
import { claimNamesOf, isActive, isTerminating, isUnschedulable } from "../kube/pods.ts";
import { count } from "../text.ts";
import { EventLog } from "./events.ts";
import { troubleOf, type Trouble } from "./pod-trouble.ts";
import { neededBy, readyOf, type Target } from "./target.ts";

export interface Evidence {
  events: EventLog;
  /** By namespace/name; undefined where they could not be read. */
  claims?: ReadonlyMap<string, Claim>;
}

export const noEvidence: Evidence = { events: new EventLog() };

const ABOUT_A_CLAIM = /persistentvolumeclaim|\bPVC\b|volumes to bind/i;

const remedies: Record<Trouble["cause"], string> = {
  scheduling: "uncordon or add a node that fits, or relax the pod's constraints",
  image: "check the image's name, its pull secret, and that the node reaches the registry",
  crash: "read the container's last log (kubectl logs --previous)",
  config: "supply what the container lacks",
  probe: "read the container's log, and check its readiness probe",
  starting: "allow a longer timeout, or read the kubelet's log",
  other: "see kubectl describe pod, and the kubelet's log",
};

function claimTrouble(claim: Claim | undefined, { events }: Evidence): string | undefined {
  if (!claim) return "does not exist";
  if (isTerminating(claim)) return "is being deleted";
  const { phase = "Pending" } = claim.status ?? {};
  if (phase === "Bound") return undefined;
  const [why] = ["ProvisioningFailed", "FailedBinding", "VolumeMismatch", "ExternalProvisioning"].flatMap(
    (reason) => events.messages(claim.metadata.uid, reason),
  );
  return `is ${phase}${why ? ` (${why})` : ""}`;
}

function unboundClaims(pod: Pod, owner: string, evidence: Evidence): Finding[] {
  const { namespace } = pod.metadata;
  return claimNamesOf(pod).flatMap((name) => {
    const trouble =
      evidence.claims && claimTrouble(evidence.claims.get(pathOf({ namespace, name })), evidence);
    if (!trouble) return [];
    const message = `the claim ${trouble}, so pod ${pod.metadata.name} of ${owner} cannot start`;
    const remedy = "provide the claim and a volume that matches it, or fix its storage class's provisioner";
    return finding(
      "error",
      "ClaimPending",
      { kind: "PersistentVolumeClaim", namespace, name },
      message,
      remedy,
    );
  });
}

/** What the pod's status leaves out. A complaint about a claim is history once the claim is bound. */
function eventBehind(
  { metadata: { uid } }: Pod,
  cause: Trouble["cause"],
  { events }: Evidence,
): string | undefined {
  if (cause === "probe") return events.messages(uid, "Unhealthy")[0];
  if (cause !== "starting") return undefined;
  return [
    ...events.messages(uid, "FailedAttachVolume", "SuccessfulAttachVolume"),
    ...events.messages(uid, "FailedMount", "Pulled"),
    ...events.messages(uid, "FailedCreatePodSandBox", "Pulled"),
  ].find((message) => !ABOUT_A_CLAIM.test(message));
}

/** Why a pod of `owner` is not ready, by today's state. */
export function diagnosePod(pod: Pod, owner: string, evidence: Evidence): Finding[] {
  const { cause, phrase } = troubleOf(pod);
  const ref = refTo("Pod", pod);
  const refused = cause === "scheduling" && isUnschedulable(pod);
  const blamesClaim = refused && ABOUT_A_CLAIM.test(phrase);
  // A claim that waits for its first consumer is not the cause while the pod fits nowhere.
  if (cause === "starting" || (cause === "scheduling" && (!refused || blamesClaim))) {
    const unbound = unboundClaims(pod, owner, evidence);
    if (unbound.length > 0) return unbound;
  }
  if (cause === "scheduling") {
    const outdated = blamesClaim && evidence.claims;
    const [why, remedy] =
      refused && !outdated
        ? [phrase, remedies.scheduling]
        : ["not scheduled yet", "check that the scheduler runs"];
    return [finding("error", "PodUnschedulable", ref, `a pod of ${owner} is ${why}`, remedy)];
  }
  const event = eventBehind(pod, cause, evidence);
  const remedy = event?.includes("Multi-Attach")
    ? "let the volume detach from its last node; wait_for_unmount there says what holds it"
    : remedies[cause];
  const message = `a pod of ${owner} is not ready: ${phrase}${event ? ` (${event})` : ""}`;
  return [finding("error", "PodNotReady", ref, message, remedy)];
}

const IDLE_REMEDY =
  "check that its controller (kube-controller-manager, or an operator) runs, and read its log";

/** Why a workload is not back. Never empty. */
export function diagnoseWorkload(target: Target, evidence: Evidence): Finding[] {
  const { kind, namespace, name } = target.state;
  const ref: ObjectRef = { kind, namespace, name };
  const needed = neededBy(target);
  const tally = `${readyOf(target)} of the ${count(needed, "pod")} that it needs ready`;
  const unseen = "its controller has not seen its latest spec";
  if (!target.pods) {
    const message = target.observed ? `it has ${tally}` : unseen;
    return [finding("error", "PodNotReady", ref, message, "see kubectl describe")];
  }

  const active = target.pods.filter(isActive);
  const lacksPods = active.length < needed;
  // A StatefulSet's pod cannot be replaced until its name is free.
  const inTheWay = lacksPods && kind === "StatefulSet" ? target.pods.filter(isTerminating) : [];
  const unready = [...active.filter((pod) => !isReady(pod)), ...inTheWay];
  const findings = unready.flatMap((pod) => diagnosePod(pod, titleOf(ref), evidence));

  const wants = `it wants ${count(target.state.desired, "pod")} and has ${active.length}`;
  const refusal =
    target.failure ?? evidence.events.messages(target.uid, "FailedCreate", "SuccessfulCreate")[0];
  if (lacksPods && refusal) {
    const remedy = /quota/i.test(refusal)
      ? "raise the quota, or free some of it"
      : "lift what refuses the pods";
    return [...findings, finding("error", "NoPodsCreated", ref, `${wants}: ${refusal}`, remedy)];
  }
  if (findings.length > 0) return findings;
  if (lacksPods || !target.observed) {
    const why = target.observed ? "its controller creates no more, and gives no reason" : unseen;
    return [finding("error", "NoPodsCreated", ref, `${wants}: ${why}`, IDLE_REMEDY)];
  }
  return [finding("error", "PodNotReady", ref, `its controller counts only ${tally}`, IDLE_REMEDY)];
}
