import { conditionOf, titleOf, type Pod } from "../../kube/objects.ts";
import { median } from "../../numbers.ts";
import type { Model, Replica, Workload } from "../model.ts";
import { memo } from "../scheduler/memo.ts";
import type { Timings } from "../wave-options.ts";

/** For a cluster that shows no start at all. */
export const ASSUMED_START = 10;
/** Most pods stop soon after SIGTERM, whatever their grace period. */
export const ASSUMED_STOP = 2;
const DEFAULT_GRACE = 30;
/** A pod that turned ready later than this after its start was most likely ready before, and then not. */
const LONGEST_START = 30 * 60;

/** How many seconds the pods of each workload take to get ready, and to stop. */
export class Pace {
  readonly #starts = new Map<Workload, { seconds?: number }>();
  /** The start of a workload that shows none. */
  readonly typicalStart: number | undefined;

  constructor(
    { replicas }: Model,
    private readonly timings: Timings | undefined,
  ) {
    for (const { workload } of replicas)
      if (workload) memo(this.#starts, workload, () => ({ seconds: startOf(workload) }));
    this.typicalStart = median([...this.#starts.values()].flatMap(({ seconds }) => seconds ?? []));
  }

  shownStart(workload: Workload): number | undefined {
    return this.#starts.get(workload)?.seconds;
  }

  start(workload: Workload): number {
    return this.shownStart(workload) ?? this.typicalStart ?? ASSUMED_START;
  }

  measuredStop({ workload }: Replica): number | undefined {
    return workload && this.timings?.stopSeconds?.[titleOf(workload.ref)];
  }

  stop(replica: Replica): number {
    return this.measuredStop(replica) ?? Math.min(ASSUMED_STOP, graceOf(replica));
  }
}

export function graceOf({ pod }: Replica): number {
  return pod.spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE;
}

/** A mean, as the cluster's times are in whole seconds, of the starts that are not far above the middle one. */
function startOf({ replicas }: Workload): number | undefined {
  const starts = replicas.flatMap(({ pod }) => secondsToReady(pod) ?? []).sort((a, b) => a - b);
  const middle = starts[Math.floor((starts.length - 1) / 2)];
  if (middle === undefined) return undefined;
  const usual = starts.filter((seconds) => seconds <= 2 * middle + 1);
  return usual.reduce((sum, seconds) => sum + seconds) / usual.length;
}

function secondsToReady(pod: Pod): number | undefined {
  const { metadata, status } = pod;
  const ready = conditionOf(pod, "Ready");
  if (ready?.status !== "True" || status?.containerStatuses?.some(({ restartCount }) => restartCount > 0))
    return undefined;
  const started = Date.parse(status?.startTime ?? metadata.creationTimestamp ?? "");
  const seconds = (Date.parse(ready.lastTransitionTime ?? "") - started) / 1000;
  return seconds >= 0 && seconds <= LONGEST_START ? seconds : undefined;
}
