import { finding, type Finding } from "../../findings/finding.ts";
import { pathOf, refTo, type Claim, type Pod, type Volume } from "../../kube/objects.ts";
import { claimNamesOf, isFinished, isTerminating } from "../../kube/pods.ts";
import { listed } from "../../text.ts";
import { EventLog } from "../../workloads/events.ts";
import { troubleOf } from "../../workloads/pod-trouble.ts";
import { claimPathOf, namesakeOf, phaseOf, policyOf, standingOf, type Claims } from "./reclaim.ts";

export function recyclerNameOf({ metadata }: Volume): string {
  return `recycler-for-${metadata.name}`;
}

/** What may explain a reclaim that fails or stalls. */
export class ReclaimEvidence {
  readonly #recyclers = new Map<string, Pod>();
  readonly #users = new Map<string, Set<string>>();

  constructor(
    readonly events = new EventLog(),
    pods: Pod[] = [],
  ) {
    for (const pod of pods) {
      const { namespace, name } = pod.metadata;
      if (name.startsWith("recycler-for-")) this.#recyclers.set(name, pod);
      for (const claim of isFinished(pod) ? [] : claimNamesOf(pod)) {
        const path = pathOf({ namespace, name: claim });
        this.#users.set(path, (this.#users.get(path) ?? new Set()).add(pathOf(pod.metadata)));
      }
    }
  }

  recyclerOf(volume: Volume): Pod | undefined {
    return this.#recyclers.get(recyclerNameOf(volume));
  }

  /** The pods that name the volume's claim, whichever claim has that name now. */
  usersOf(volume: Volume): string[] {
    return [...(this.#users.get(claimPathOf(volume) ?? "") ?? [])];
  }
}

const NOT_RELEASED = "its claim is gone, and the volume controller has not released it";
const CONTROLLER_REMEDY = "read the log of kube-controller-manager, and restart it if it does nothing";

function causes(...all: (string | undefined)[]): string {
  const said = all.flatMap((one) => one?.trim().replace(/\.$/, "") || []);
  return said
    .filter((one, index) => !said.slice(0, index).some((earlier) => earlier.includes(one)))
    .join("; ");
}

/** The recycler pod is deleted after each attempt; what it went through stays in the volume's events. */
function recyclerStory(volume: Volume, evidence: ReclaimEvidence): string {
  const pod = evidence.recyclerOf(volume);
  const trouble = pod && troubleOf(pod).phrase;
  const lastWords = pod?.status?.containerStatuses?.map(({ state }) => state?.terminated?.message) ?? [];
  const relayed = evidence.events.messages(volume.metadata.uid, "RecyclerPod", "VolumeRecycled");
  return causes(
    pod && `recycler pod ${pathOf(pod.metadata)}: ${trouble === "ready" ? "still running" : trouble}`,
    ...lastWords,
    relayed.find((message) =>
      /fail|error|back-?off|denied|unable|not available|nodes are available/i.test(message),
    ),
  );
}

function recycleRemedy(cause: string): string {
  if (/image/i.test(cause))
    return "make the recycler's image pullable, or name another in kube-controller-manager's recycler pod template";
  if (/permission|not permitted|denied|read-only/i.test(cause))
    return "let the recycler's user write to the export (see root_squash and the directory's owner)";
  if (/no recycler plugin/i.test(cause))
    return "only NFS and hostPath volumes can be recycled: set its policy to Retain or Delete";
  return "check that the recycler can start, and can write to the export; or scrub the volume by hand and remove its spec.claimRef";
}

function claimReplaced(volume: Volume, claim: Claim, evidence: ReclaimEvidence): Finding {
  const { name } = volume.metadata;
  const other = claim.spec?.volumeName;
  const users = evidence.usersOf(volume);
  const now = !other ? "is not bound" : other === name ? "waits for this volume" : `is bound to ${other}`;
  const pods =
    users.length > 0 ? `; ${listed(users)} ${users.length === 1 ? "uses" : "use"} the new claim` : "";
  const message =
    `it is not in use, and is not recycled: its claim ${pathOf(claim.metadata)} was replaced by another ` +
    `of that name, which ${now}${pods}`;
  const patch = `kubectl patch pv ${name} --type json -p '[{"op":"remove","path":"/spec/claimRef"}]'`;
  const remedy = `leave the new claim alone; if kube-controller-manager runs and does not recycle it, scrub its data by hand, then free it: ${patch}`;
  return finding("error", "ClaimReplaced", refTo("PersistentVolume", volume), message, remedy);
}

function recycleVerdict(volume: Volume, claims: Claims, evidence: ReclaimEvidence): Finding {
  const ref = refTo("PersistentVolume", volume);
  const story = recyclerStory(volume, evidence);
  if (phaseOf(volume) === "Failed") {
    const failures = evidence.events.messages(volume.metadata.uid, "VolumeFailedRecycle", "VolumeRecycled");
    const failure = volume.status?.message ?? failures.find((message) => !message.includes("used by pods"));
    const cause = causes(failure, story) || "no cause is recorded";
    return finding("error", "RecycleFailed", ref, `it was not scrubbed: ${cause}`, recycleRemedy(cause));
  }
  // A recycler at work shows that the controller is past the claim and its pods.
  if (!evidence.recyclerOf(volume)) {
    const namesake = namesakeOf(volume, claims);
    if (namesake) return claimReplaced(volume, namesake, evidence);
    const users = evidence.usersOf(volume);
    if (users.length > 0 && claims) {
      const message = `it is not recycled while its deleted claim ${claimPathOf(volume)} is named by ${listed(users)}`;
      return finding("error", "VolumeInUse", ref, message, "delete those pods, or let them finish");
    }
  }
  const idle = phaseOf(volume) === "Released" ? "no recycler pod was seen" : NOT_RELEASED;
  const remedy = story ? recycleRemedy(story) : CONTROLLER_REMEDY;
  return finding("error", "RecycleStalled", ref, `it is not scrubbed yet: ${story || idle}`, remedy);
}

function deleteVerdict(volume: Volume, { events }: ReclaimEvidence): Finding {
  const { uid, finalizers = [], annotations } = volume.metadata;
  const deleter = volume.spec?.csi?.driver ?? annotations?.["pv.kubernetes.io/provisioned-by"];
  const phase = phaseOf(volume);
  const said = causes(volume.status?.message, events.messages(uid, "VolumeFailedDelete")[0]);
  const held =
    isTerminating(volume) && finalizers.length > 0 && `it is held by the finalizer ${listed(finalizers)}`;
  const silent = phase === "Bound" ? NOT_RELEASED : `${deleter ?? "its provisioner"} has given no reason`;
  const message = `${phase === "Failed" ? "it could not be deleted" : "it is not deleted yet"}: ${said || held || silent}`;
  const remedy =
    phase === "Bound"
      ? CONTROLLER_REMEDY
      : `check that ${deleter ?? "a provisioner for it"} runs and read its log, or remove the storage and the volume by hand`;
  return finding("error", "DeleteFailed", refTo("PersistentVolume", volume), message, remedy);
}

/** What is to be said of a volume once its reclaim is no longer waited for; nothing, if it is healthy. */
export function verdictOn(volume: Volume, claims: Claims, evidence: ReclaimEvidence): Finding | undefined {
  const standing = standingOf(volume, claims);
  if (standing === "healthy") return undefined;
  if (standing === "retained") {
    const message = `its claim (${claimPathOf(volume) ?? "unknown"}) is gone, and its policy keeps the data`;
    const remedy = "none is needed; to use it again, remove its spec.claimRef";
    return finding("info", "Retained", refTo("PersistentVolume", volume), message, remedy);
  }
  return policyOf(volume) === "Recycle"
    ? recycleVerdict(volume, claims, evidence)
    : deleteVerdict(volume, evidence);
}
