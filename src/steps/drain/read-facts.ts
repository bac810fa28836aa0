import { covers, neverAllows, tally, type Tally } from "../../core/drain/budgets.ts";
import { dataOnHost, type LossFacts } from "../../core/drain/losses.ts";
import type { Circumstances } from "../../core/drain/pod-rules.ts";
import type { Owner, ClusterFacts } from "../../core/drain/cluster-facts.ts";
import type { Finding } from "../../core/findings/finding.ts";
import type { Budget, Claim, Job, Node, Pod, Volume } from "../../core/kube/objects.ts";
import { controllerOf, isActive, isHealthy, isJobPod, workloadOf } from "../../core/kube/pods.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { operatorOf } from "../../core/operators/operators.ts";
import { isOtherNodeFor } from "../../core/drain/other-nodes.ts";
import type { CustomByKind } from "../../core/snapshot/custom.ts";
import { builtInKindOf, keyOf } from "../../core/workloads/state.ts";
import type { Context } from "../../ports.ts";
import type { OptionalReads } from "../shared/optional.ts";
import { readCustom } from "../snapshot/read-custom.ts";
import { readWorkloads } from "../workloads/read-workloads.ts";

export function readCovered({ read }: Context, { metadata, spec }: Budget): Promise<Pod[]> {
  return read.list("Pod", {
    namespace: metadata.namespace,
    labelSelector: formatSelector(spec?.selector ?? {}),
  });
}

/**
 * Works a budget out from its pods and their owners. Its status will not do: between an eviction and the
 * replacement, that of a budget which is only used up looks like that of one which never allows.
 */
export async function readTally(context: Context, budget: Budget, optional: OptionalReads): Promise<Tally> {
  const covered = await readCovered(context, budget);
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
  /** The pods on those nodes. */
  pods?: () => Pod[];
}

const NO_DATA = "data that a volume keeps on the node was not looked for";
const NO_REMEDY = "a remedy may not fit";

/** Reads what the judgement of a pod will ask, and no more. Pods share each read until `forget`. */
export class FactsReader {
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

  #job({ read }: Context, pod: Pod): Promise<Job | undefined> {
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

  nodes({ read }: Context): Promise<Node[] | undefined> {
    return this.#once("nodes", () =>
      this.scene.optional.attempt("Node", "every pod is taken to have another node", () => read.list("Node")),
    );
  }

  /** The claims that outlive a pod, and their volumes, by the claim's name. */
  async storageOf({ read }: Context, pod: Pod): Promise<Map<string, { claim?: Claim; volume?: Volume }>> {
    const { optional } = this.scene;
    const { namespace } = pod.metadata;
    const readOne = async (name: string): Promise<{ claim?: Claim; volume?: Volume }> => {
      const claim = await optional.attempt("PersistentVolumeClaim", NO_DATA, () =>
        read.get("PersistentVolumeClaim", { namespace, name }),
      );
      const bound = claim?.spec?.volumeName;
      if (!bound) return { claim };
      const readVolume = (): Promise<Volume | undefined> => read.get("PersistentVolume", { name: bound });
      return { claim, volume: await optional.attempt("PersistentVolume", NO_DATA, readVolume) };
    };
    const names = (pod.spec?.volumes ?? []).flatMap((one) => one.persistentVolumeClaim?.claimName ?? []);
    const entries = names.map(
      async (name) => [name, await this.#once(`claim ${namespace}/${name}`, () => readOne(name))] as const,
    );
    return new Map(await Promise.all(entries));
  }

  /** Reads nothing for most pods: only for one that has a Job, a claim or data on its host. */
  async readLossFacts(context: Context, pod: Pod): Promise<LossFacts & Pick<ClusterFacts, "claimsOf">> {
    const [job, storage] = isActive(pod)
      ? await Promise.all([isJobPod(pod) ? this.#job(context, pod) : undefined, this.storageOf(context, pod)])
      : [];
    const volumeOf = (_: Pod, claim: string): Volume | undefined => storage?.get(claim)?.volume;
    const [owner, nodes] =
      isActive(pod) && dataOnHost(pod, { volumeOf }).length > 0
        ? await Promise.all([this.#owner(context, pod), this.nodes(context)])
        : [];
    const [custom = {}] = operatorOf(pod)?.emptyDirsAreScratch ? await this.#operators(context, pod) : [];
    const { isOrphan, pods } = this.scene;
    const isOfJob = (other: Pod): boolean =>
      isActive(other) && controllerOf(other)?.uid === controllerOf(pod)?.uid;
    return {
      now: context.clock.now(),
      isOrphan,
      custom,
      jobOf: () => job,
      podsOfJobLeaving: pods && (() => pods().filter(isOfJob).length),
      volumeOf,
      claimsOf: () => [...(storage?.values() ?? [])].flatMap(({ claim }) => claim ?? []),
      owner: () => owner,
      hasOtherNode: (_, volumes) => nodes?.some((node) => isOtherNodeFor(pod, node, volumes)) ?? true,
    };
  }

  /** Only the remedy for a budget that never allows depends on them. */
  async #autoscalers(
    { read }: Context,
    { metadata: { namespace } }: Pod,
  ): Promise<ClusterFacts["autoscalerOf"]> {
    const all = await this.#once(`autoscalers ${namespace}`, () =>
      this.scene.optional.attempt("HorizontalPodAutoscaler", NO_REMEDY, () =>
        read.list("HorizontalPodAutoscaler", { namespace }),
      ),
    );
    return ({ kind, name }) =>
      all?.find(({ spec }) => spec?.scaleTargetRef.kind === kind && spec.scaleTargetRef.name === name);
  }

  /** The result answers for this pod alone. */
  async read(context: Context, pod: Pod): Promise<ClusterFacts> {
    const { nodes, optional } = this.scene;
    const budgets = this.budgetsOf(pod);
    const tallyOf = (budget: Budget): Promise<Tally> =>
      this.#once(`${budget.metadata.uid} ${budget.metadata.generation}`, () =>
        readTally(context, budget, optional),
      );
    const [tallies, owner, facts, [custom, companions]] = await Promise.all([
      budgets && Promise.all(budgets.map(tallyOf)),
      this.#owner(context, pod),
      this.readLossFacts(context, pod),
      this.#operators(context, pod),
    ]);
    const isHopeless = tallies?.some(neverAllows);
    const [autoscalerOf = () => undefined, allNodes] = await Promise.all([
      isHopeless ? this.#autoscalers(context, pod) : undefined,
      isHopeless || (tallies?.length && operatorOf(pod)) ? this.nodes(context) : undefined,
    ]);
    const nodeOf = ({ spec }: Pod): Node | undefined =>
      nodes.find(({ metadata }) => metadata.name === spec?.nodeName);
    return {
      ...facts,
      nodeOf,
      budgetsOf: () => tallies,
      owner: () => owner,
      autoscalerOf,
      custom,
      podsWith: () => companions,
      hasOtherNode: (_, volumes) =>
        allNodes?.some((node) => isOtherNodeFor(pod, node, volumes)) ?? facts.hasOtherNode(pod, volumes),
      isCordoned: (name) =>
        nodes.some(({ metadata }) => metadata.name === name) ||
        Boolean(allNodes?.find(({ metadata }) => metadata.name === name)?.spec?.unschedulable),
      isUp: isHealthy,
      goTogether: (_, other) => nodeOf(other) !== undefined,
    };
  }
}
