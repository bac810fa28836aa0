import { finding, type Finding, type Severity } from "../../core/findings/finding.ts";
import { didYouMean } from "../../core/nearest.ts";
import type { Pod, Volume } from "../../core/kube/objects.ts";
import { claimNamesOf } from "../../core/kube/pods.ts";
import { count } from "../../core/text.ts";
import {
  claimsByPath,
  isTroubled,
  phaseOf,
  policyOf,
  standingOf,
  type Claims,
} from "../../core/storage/volumes/reclaim.ts";
import { ReclaimEvidence, recyclerNameOf, verdictOn } from "../../core/storage/volumes/verdict.ts";
import { EventLog } from "../../core/workloads/events.ts";
import type { command } from "../../options/commands/recycle-check.ts";
import type { ArgsOf } from "../../options/table.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Context, Query } from "../../ports.ts";
import type { Step } from "../shared/step.ts";
import { Waiter } from "../shared/waiter.ts";

type Args = Partial<ArgsOf<typeof command.options>> & { timeout: number };

export interface VolumeVerdict {
  name: string;
  /** "Deleted" for one that is gone. */
  phase: string;
  policy?: string;
  /** "Healthy", "Deleted", or the code of its finding. */
  verdict: string;
}

const WITHOUT_CLAIMS = "only the volumes' phases were judged";
/** Beyond this many narrow requests, one wide one is cheaper. */
const FEW = 10;

/** One look: the UIDs of the volumes whose reclaim has failed or is under way, for `known_broken`. */
export async function brokenVolumes({ read }: Context): Promise<string[]> {
  // Volumes first: a claim is always older than its binding.
  const volumes = await read.list("PersistentVolume", {}, (one) =>
    policyOf(one) === "Retain" ? undefined : one,
  );
  if (volumes.length === 0) return [];
  const all = await new OptionalReads().attempt("PersistentVolumeClaim", WITHOUT_CLAIMS, () =>
    read.list("PersistentVolumeClaim"),
  );
  const claims = all && claimsByPath(all);
  return volumes
    .filter((volume) => isTroubled(standingOf(volume, claims)))
    .map(({ metadata }) => metadata.uid);
}

export const recycleCheck: Step<Args, { volumes: VolumeVerdict[] }> = async (context, args) => {
  const waiter = new Waiter(context, args.timeout);
  const optional = new OptionalReads();
  const wanted = args.volumes?.length ? new Set(args.volumes) : undefined;
  const known = new Set(args.known_broken);
  const wasBroken = ({ metadata }: Volume): boolean => known.has(metadata.uid) || known.has(metadata.name);
  const [volumeView, claimView] = await Promise.all([
    waiter.watch("PersistentVolume", { labelSelector: args.selector }),
    optional.attempt("PersistentVolumeClaim", WITHOUT_CLAIMS, () => waiter.watch("PersistentVolumeClaim")),
  ]);

  const seen = new Map<string, Volume>();
  const { look } = await waiter.until(() => {
    const volumes = [...volumeView.items.values()].filter(
      ({ metadata }) => wanted?.has(metadata.name) ?? true,
    );
    const claims: Claims = claimView && claimsByPath(claimView.items.values());
    for (const volume of volumes) seen.set(volume.metadata.name, volume);
    const waiting = volumes
      .filter((volume) => standingOf(volume, claims) === "reclaiming" && !wasBroken(volume))
      .map((volume) => ({
        name: volume.metadata.name,
        reason: `${phaseOf(volume)}, policy ${policyOf(volume)}`,
      }));
    return {
      headline: `Waiting for ${count(waiting.length, "volume")} to be reclaimed`,
      waiting,
      volumes,
      claims,
    };
  });

  const troubled = look.volumes.filter((volume) => isTroubled(standingOf(volume, look.claims)));
  const evidence =
    (await waiter.explain((late) => readEvidence(late, troubled, optional))) ?? new ReclaimEvidence();
  const verdicts = new Map<string, Finding | undefined>();
  for (const volume of look.volumes) {
    const verdict = verdictOn(volume, look.claims, evidence);
    verdicts.set(
      volume.metadata.name,
      verdict?.severity === "error" && wasBroken(volume) ? asKnown(verdict) : verdict,
    );
  }

  const present = [...volumeView.items.values()].map(({ metadata }) => metadata.name);
  const absent = [...(wanted ?? [])].filter((name) => !seen.has(name));
  const findings = waiter.conclude({ kind: "PersistentVolume", name: "*" }, [
    ...[...verdicts.values()].flatMap((verdict) => verdict ?? []),
    ...absent.map((name) =>
      notSeen(
        "warning",
        name,
        `there is no such volume, or it is deleted already${didYouMean(name, present)}`,
      ),
    ),
    ...(args.selector && seen.size === 0 ? [notSeen("error", "*", "no volume matches the selector")] : []),
    ...optional.findings,
  ]);
  const volumes = [...seen].map(([name, volume]): VolumeVerdict => {
    const policy = policyOf(volume);
    if (!verdicts.has(name)) return { name, phase: "Deleted", policy, verdict: "Deleted" };
    return { name, phase: phaseOf(volume), policy, verdict: verdicts.get(name)?.code ?? "Healthy" };
  });
  const all = count(volumes.length, "volume");
  return {
    msg:
      troubled.length > 0
        ? `${troubled.length} of ${all} ${troubled.length === 1 ? "is" : "are"} not reclaimed`
        : `${all} checked; no reclaim has failed or is stuck`,
    findings,
    failed: waiter.interrupted || undefined,
    volumes: volumes.sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
};

function asKnown(verdict: Finding): Finding {
  return { ...verdict, severity: "warning", message: `${verdict.message} (it was broken before)` };
}

function notSeen(severity: Severity, name: string, message: string): Finding {
  return finding(
    severity,
    "NotChecked",
    { kind: "PersistentVolume", name },
    message,
    "check what was asked for",
  );
}

async function readEvidence(
  { read }: Context,
  troubled: Volume[],
  optional: OptionalReads,
): Promise<ReclaimEvidence> {
  if (troubled.length === 0) return new ReclaimEvidence();
  const recycled = troubled.filter((volume) => policyOf(volume) === "Recycle");
  const namespaces = new Set(recycled.flatMap(({ spec }) => spec?.claimRef?.namespace ?? []));
  // The recycler's namespace is set in a template that only the controller manager knows.
  const queries: Query[] =
    recycled.length > FEW
      ? [{}]
      : [
          ...recycled.map((volume) => ({ fieldSelector: `metadata.name=${recyclerNameOf(volume)}` })),
          ...[...namespaces].map((namespace) => ({ namespace })),
        ];
  const bearsOnIt = (pod: Pod): Pod | undefined =>
    pod.metadata.name.startsWith("recycler-for-") || claimNamesOf(pod).length > 0 ? pod : undefined;

  const loss = "a cause may be missing";
  const [events, pods] = await Promise.all([
    optional.attempt("Event", loss, () =>
      read.list("Event", { fieldSelector: "involvedObject.kind=PersistentVolume" }),
    ),
    optional.attempt("Pod", loss, () =>
      Promise.all(queries.map((query) => read.list("Pod", query, bearsOnIt))),
    ),
  ]);
  return new ReclaimEvidence(new EventLog(events), pods?.flat());
}
