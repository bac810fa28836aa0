import { tally } from "../../core/drain/budgets.ts";
import type { Diagnosis } from "../../core/drain/explain.ts";
import { pathOf, type Budget } from "../../core/kube/objects.ts";
import { isActive, isHealthy, isUnschedulable, workloadOf } from "../../core/kube/pods.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { whyNotReady } from "../../core/workloads/pod-trouble.ts";
import { keyOf } from "../../core/workloads/state.ts";
import type { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";
import { readWorkloads } from "../workloads/read-workloads.ts";

/**
 * Works a budget out from its pods and their owners. Its status will not do: between an eviction and the
 * replacement, that of a budget which is only used up looks like that of one which never allows.
 */
export async function diagnose(
  context: Context,
  budget: Budget,
  optional: OptionalReads,
  offersSurge = false,
): Promise<Diagnosis> {
  const labelSelector = formatSelector(budget.spec?.selector ?? {});
  const covered = await context.read.list("Pod", { namespace: budget.metadata.namespace, labelSelector });
  const workloads = await readWorkloads(
    context,
    covered.flatMap((pod) => workloadOf(pod) ?? []),
    optional,
  );
  const desired = new Map(workloads.map((workload) => [keyOf(workload), workload.desired]));
  const unready = covered.filter((pod) => isActive(pod) && !isHealthy(pod));
  return {
    sums: tally(budget, covered, (workload) => desired.get(keyOf(workload))),
    awaited: unready.map((pod) => `${pathOf(pod.metadata)} (${whyNotReady(pod)})`),
    lacksRoom: unready.some(isUnschedulable),
    offersSurge,
  };
}

const AGE_MS = { onceChanged: 2000, atMost: 10_000 };

/** The latest diagnosis of each budget that is in the way, renewed in the background. */
export class Diagnoses {
  readonly #known = new Map<string, { at: number; version?: string; diagnosis?: Diagnosis }>();

  constructor(
    private readonly optional: OptionalReads,
    private readonly offersSurge: boolean,
  ) {}

  readonly of = (budget: Budget): Diagnosis | undefined => {
    const diagnosis = this.#known.get(budget.metadata.uid)?.diagnosis;
    return diagnosis?.sums.budget.metadata.generation === budget.metadata.generation ? diagnosis : undefined;
  };

  isStale({ metadata }: Budget, now: number): boolean {
    const known = this.#known.get(metadata.uid);
    if (!known) return true;
    return now - known.at > (known.version === metadata.resourceVersion ? AGE_MS.atMost : AGE_MS.onceChanged);
  }

  /** Never rejects: without a diagnosis, the server's own words are reported. */
  async renew(context: Context, budget: Budget): Promise<void> {
    const { uid, resourceVersion: version } = budget.metadata;
    const known = { ...this.#known.get(uid), at: context.clock.now(), version };
    this.#known.set(uid, known);
    known.diagnosis = await diagnose(context, budget, this.optional, this.offersSurge).catch(
      () => known.diagnosis,
    );
  }
}
