import { covers, neverAllows, tally, type Tally } from "../../core/drain/budgets.ts";
import { isRunningJob } from "../../core/drain/jobs.ts";
import type { Circumstances } from "../../core/drain/pod-rules.ts";
import type { Owner, Surroundings } from "../../core/drain/surroundings.ts";
import type { Finding } from "../../core/findings/finding.ts";
import type { Budget, Job, Node, Pod } from "../../core/kube/objects.ts";
import { claimNamesOf, controllerOf, isHealthy, workloadOf } from "../../core/kube/pods.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { operatorOf } from "../../core/operators/operators.ts";
import { isOtherNodeFor } from "../../core/drain/other-nodes.ts";
import type { CustomByKind } from "../../core/snapshot/custom.ts";
import { builtInKindOf, keyOf } from "../../core/workloads/state.ts";
import type { Context } from "../../ports.ts";
import type { OptionalReads } from "../shared/optional.ts";
import { readCustom } from "../snapshot/read-custom.ts";
import { readWorkloads } from "../workloads/read-workloads.ts";

/**
 * Works a budget out from its pods and their owners. Its status will not do: between an eviction and the
 * replacement, that of a budget which is only used up looks like that of one which never allows.
 */
export async function readTally(context: Context, budget: Budget, optional: OptionalReads): Promise<Tally> {
  const labelSelector = formatSelector(budget.spec?.selector ?? {});
  const covered = await context.read.list("Pod", { namespace: budget.metadata.namespace, labelSelector });
  const workloads = await readWorkloads(
    context,
    covered.flatMap((pod) => workloadOf(pod) ?? []),
    optional,
  );
  const desired = new Map(workloads.map((workload) => [keyOf(workload), workload.desired]));
  return tally(budget, covered, (workload) => desired.get(keyOf(workload)));
}

export interface Scene extends Pick<Circumstances, "isOrphan"> {
  /** The nodes that are drained together. */
  nodes: Node[];
  /** Undefined where they may not be read. */
  budgets: () => Iterable<Budget> | undefined;
  optional: OptionalReads;
}

const NO_REMEDY = "a remedy may not fit";

/** Reads what the judgement of a pod will ask, and no more. Pods share each read until `forget`. */
export class SurroundingsReader {
  readonly #reads = new Map<string, Promise<unknown>>();
  readonly #findings = new Map<string, Finding>();

  constructor(private readonly scene: Scene) {}

  /** Warnings for operators' objects that may not be read. */
  get findings(): Finding[] {
    return [...this.#findings.values()];
  }

  forget(): void {
    this.#reads.clear();
  }

  budgetsOf(pod: Pod): Budget[] | undefined {
    const all = this.scene.budgets();
    return all && [...all].filter((budget) => covers(budget, pod));
  }

  #once<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.#reads.has(key)) this.#reads.set(key, read());
    return this.#reads.get(key) as Promise<T>;
  }

  readJob({ read }: Context, pod: Pod): Promise<Job | undefined> {
    const address = { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name ?? "" };
    const loss = "it is not known whether an interrupted Job would run again";
    return this.#once(`Job ${address.namespace}/${address.name}`, () =>
      this.scene.optional.attempt("Job", loss, () => read.get("Job", address)),
    );
  }

  async #owner({ read }: Context, pod: Pod): Promise<Owner | undefined> {
    const ref = workloadOf(pod);
    const kind = ref && builtInKindOf(ref);
    if (!kind || kind === "DaemonSet") return undefined;
    return this.#once(keyOf(ref), () =>
      this.scene.optional.attempt(kind, NO_REMEDY, () => read.get(kind, ref)),
    );
  }

  async #operators(context: Context, pod: Pod): Promise<[CustomByKind, Pod[] | undefined]> {
    const operator = operatorOf(pod);
    if (!operator) return [{}, undefined];
    const query = operator.companions?.(pod);
    const labelSelector = `${query?.label}=${query?.value}`;
    const [{ custom, findings }, companions] = await Promise.all([
      this.#once(operator.name, () => readCustom(context, operator.reads ?? [])),
      query &&
        this.#once(`${query.namespace} ${labelSelector}`, () =>
          context.read.list("Pod", { namespace: query.namespace, labelSelector }),
        ),
    ]);
    for (const one of findings) this.#findings.set(one.message, one);
    return [custom, companions];
  }

  /** What only the remedy for a budget that never allows depends on. */
  async #scaling({ read }: Context, pod: Pod): Promise<Pick<Surroundings, "autoscalerOf" | "claimsOf">> {
    const { optional } = this.scene;
    const { namespace } = pod.metadata;
    const [autoscalers, ...claims] = await Promise.all([
      this.#once(`autoscalers ${namespace}`, () =>
        optional.attempt("HorizontalPodAutoscaler", NO_REMEDY, () =>
          read.list("HorizontalPodAutoscaler", { namespace }),
        ),
      ),
      ...claimNamesOf(pod).map((name) =>
        optional.attempt("PersistentVolumeClaim", NO_REMEDY, () =>
          read.get("PersistentVolumeClaim", { namespace, name }),
        ),
      ),
    ]);
    return {
      autoscalerOf: ({ kind, name }) =>
        autoscalers?.find(
          ({ spec }) => spec?.scaleTargetRef.kind === kind && spec.scaleTargetRef.name === name,
        ),
      claimsOf: () => claims.filter((claim) => claim !== undefined),
    };
  }

  /** The result answers for this pod alone. */
  async read(context: Context, pod: Pod): Promise<Surroundings> {
    const { nodes, optional, isOrphan } = this.scene;
    const budgets = this.budgetsOf(pod);
    const tallyOf = (budget: Budget): Promise<Tally> =>
      this.#once(`${budget.metadata.uid} ${budget.metadata.generation}`, () =>
        readTally(context, budget, optional),
      );
    const [tallies, owner, job, [custom, companions]] = await Promise.all([
      budgets && Promise.all(budgets.map(tallyOf)),
      this.#owner(context, pod),
      isRunningJob(pod) ? this.readJob(context, pod) : undefined,
      this.#operators(context, pod),
    ]);
    const [scaling, allNodes] = tallies?.some(neverAllows)
      ? await Promise.all([
          this.#scaling(context, pod),
          this.#once("nodes", () => optional.attempt("Node", NO_REMEDY, () => context.read.list("Node"))),
        ])
      : [];
    const nodeOf = ({ spec }: Pod): Node | undefined =>
      nodes.find(({ metadata }) => metadata.name === spec?.nodeName);
    return {
      now: context.clock.now(),
      isOrphan,
      nodeOf,
      budgetsOf: () => tallies,
      owner: () => owner,
      jobOf: () => job,
      autoscalerOf: () => undefined,
      claimsOf: () => [],
      ...scaling,
      custom,
      podsWith: () => companions,
      hasOtherNode: () => allNodes?.some((node) => isOtherNodeFor(pod, node)) ?? true,
      isUp: isHealthy,
      goTogether: (_, other) => nodeOf(other) !== undefined,
    };
  }
}
