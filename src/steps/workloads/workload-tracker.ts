import { hasStatus } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { didYouMean } from "../../core/nearest.ts";
import type { LabelSelector, Pod } from "../../core/kube/objects.ts";
import { controllerOf, isActive, isTerminating, workloadOf, type WorkloadRef } from "../../core/kube/pods.ts";
import { formatSelector, matches } from "../../core/kube/selector.ts";
import { groupBy } from "../../core/text.ts";
import {
  builtInKindOf,
  builtInKinds,
  keyOf,
  refOf,
  type BuiltIn,
  type BuiltInKind,
} from "../../core/workloads/state.ts";
import { targetOf, withPods, type Target } from "../../core/workloads/target.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Context, Query } from "../../ports.ts";
import { ScaleReader } from "./read-scalable.ts";
import { scaleForbidden } from "./read-workloads.ts";
import type { ReadonlyView, Waiter } from "../shared/waiter.ts";

/** Beyond this many narrow requests, one wide one is cheaper. */
const FEW = 8;
const CUSTOM_POLL_MS = 1000;

export interface Named extends WorkloadRef {
  ready?: number;
}

/** Every workload in these namespaces (all, where omitted) with these labels. */
export interface Sweep {
  namespaces?: string[];
  selector: LabelSelector;
}

/** Follows the workloads that were named, and those of a sweep: built-in kinds by watch, custom ones by polling. */
export class WorkloadTracker {
  readonly #named: Map<string, Named>;
  readonly #views: { kind: BuiltInKind; view: ReadonlyView<BuiltIn> }[] = [];
  readonly #optional = new OptionalReads();
  readonly #scales = new ScaleReader();
  readonly #custom = new Map<string, Named>();
  readonly #unread = new Map<string, Finding>();
  #polled: { at: number; targets: Target[] } | undefined;

  constructor(
    private readonly waiter: Waiter,
    named: Named[],
    private readonly sweep?: Sweep,
  ) {
    // Several drains may name one workload: the highest count is the one from before any of them.
    const lowestFirst = named.toSorted((a, b) => (a.ready ?? Infinity) - (b.ready ?? Infinity) || 0);
    this.#named = new Map(lowestFirst.map((one) => [keyOf(one), one]));
    for (const [key, one] of this.#named) if (!builtInKindOf(one)) this.#custom.set(key, one);
  }

  /** What was asked for and could not be seen. Those are errors: nothing says that it is ready. */
  get findings(): Finding[] {
    return [...this.#optional.findings, ...this.#unread.values()].map((one) => ({
      ...one,
      severity: "error",
    }));
  }

  async open(): Promise<void> {
    const watches = builtInKinds.flatMap((kind) =>
      this.#queriesFor(kind).map(async (query) => {
        const watch = (): Promise<ReadonlyView<BuiltIn>> => this.waiter.watch(kind, query);
        const view = await this.#optional.attempt(kind, "they were not waited for", watch);
        if (view) this.#views.push({ kind, view });
      }),
    );
    await Promise.all([...watches, this.#findCustomOwners()]);
  }

  #queriesFor(kind: BuiltInKind): Query[] {
    if (this.sweep && !this.sweep.namespaces) return [{}];
    const named = [...this.#named.values()].filter((one) => builtInKindOf(one) === kind);
    const swept = this.sweep?.namespaces ?? [];
    const elsewhere = named.filter(({ namespace }) => !swept.includes(namespace));
    const byNamespace = [...groupBy(elsewhere, (one) => one.namespace)];
    if (byNamespace.length > FEW) return [{}];
    return [
      ...swept.map((namespace) => ({ namespace })),
      ...byNamespace.map(([namespace, [{ name }, another]]) =>
        another ? { namespace } : { namespace, fieldSelector: `metadata.name=${name}` },
      ),
    ];
  }

  /** A sweep knows a custom owner by its pods. */
  async #findCustomOwners(): Promise<void> {
    if (!this.sweep) return;
    const labelSelector = formatSelector(this.sweep.selector) || undefined;
    const note = (pod: Pod): undefined => {
      const owner = isActive(pod) ? workloadOf(pod) : undefined;
      if (owner && !builtInKindOf(owner) && !this.#custom.has(keyOf(owner)))
        this.#custom.set(keyOf(owner), owner);
    };
    const namespaces = this.sweep.namespaces ?? [undefined];
    await Promise.all(
      namespaces.map((namespace) => this.waiter.context.read.list("Pod", { namespace, labelSelector }, note)),
    );
  }

  /** As their controllers report them, sorted. Deleted ones are left out. */
  async targets(fresh: boolean): Promise<Target[]> {
    const builtIn = this.#views.flatMap(({ kind, view }) =>
      [...view.items.values()].flatMap((object) => {
        const named = this.#named.get(keyOf(refOf(kind, object)));
        const wanted = !isTerminating(object) && (named || this.#isSwept(kind, object));
        return wanted ? targetOf(kind, object, named?.ready) : [];
      }),
    );
    const all = [...builtIn, ...(await this.#pollCustom(fresh))];
    return all.sort((a, b) => (keyOf(a.state) < keyOf(b.state) ? -1 : 1));
  }

  #isSwept(kind: BuiltInKind, object: BuiltIn): boolean {
    if (!this.sweep || (kind === "ReplicaSet" && controllerOf(object)?.kind === "Deployment")) return false;
    const { namespace = "", labels } = object.metadata;
    if (this.sweep.namespaces && !this.sweep.namespaces.includes(namespace)) return false;
    return matches(this.sweep.selector, { ...object.spec?.template?.metadata?.labels, ...labels });
  }

  async #pollCustom(fresh: boolean): Promise<Target[]> {
    const { context } = this.waiter;
    if (this.#polled && !fresh && context.clock.now() - this.#polled.at < CUSTOM_POLL_MS)
      return this.#polled.targets;
    const at = context.clock.now();
    const found = await Promise.all(
      [...this.#custom].map(async ([key, ref]): Promise<Target[]> => {
        try {
          const scalable = await this.#scales.read(context, ref);
          return scalable ? [{ ...scalable, before: ref.ready, observed: true }] : [];
        } catch (error) {
          if (!hasStatus(error, 403)) throw error;
          this.#custom.delete(key);
          this.#unread.set(ref.kind, scaleForbidden(ref));
          return [];
        }
      }),
    );
    this.#polled = { at, targets: found.flat() };
    return this.#polled.targets;
  }

  /** One that comes with a ready count did exist, and has been deleted. Any other may be misspelt. */
  async unknownAmong(targets: Target[]): Promise<Finding[]> {
    const known = new Set(targets.map(({ state }) => keyOf(state)));
    const forbidden = new Set(this.findings.map(({ object }) => object.kind));
    const unknown = [...this.#named.values()].filter(
      (one) => one.ready === undefined && !known.has(keyOf(one)) && !forbidden.has(one.kind),
    );
    return Promise.all(
      unknown.map(async (one) => {
        const { kind, namespace, name } = one;
        const builtIn = builtInKindOf(one);
        const others = builtIn ? await this.waiter.context.read.list(builtIn, { namespace }) : [];
        const hint = didYouMean(
          name,
          others.map(({ metadata }) => metadata.name),
        );
        const message = builtIn
          ? `it does not exist${hint}`
          : "it does not exist, or has neither a scale subresource nor a pod that keeps running";
        return finding("error", "NotChecked", { kind, namespace, name }, message, "correct it in workloads");
      }),
    );
  }

  /** Reads the pods of these targets: by their labels where a namespace has few, else by namespace. */
  async withPods({ read }: Context, targets: Target[]): Promise<Target[]> {
    const unread = targets.filter((target) => !target.pods && target.before !== 0);
    const byNamespace = [...groupBy(unread, ({ state }) => state.namespace)];
    const queries: Query[] =
      this.sweep && !this.sweep.namespaces && byNamespace.length > FEW
        ? [{}]
        : byNamespace.flatMap(([namespace, alike]) =>
            alike.length > FEW
              ? { namespace }
              : alike.map(({ selector = {} }) => ({ namespace, labelSelector: formatSelector(selector) })),
          );
    const lists = await Promise.all(queries.map((query) => read.list("Pod", query, slim)));
    const pods = [...new Map(lists.flat().map((pod) => [pod.metadata.uid, pod])).values()];
    const counted = new Map(withPods(unread, pods).map((target) => [keyOf(target.state), target]));
    return targets.map((target) => counted.get(keyOf(target.state)) ?? target);
  }
}

/** A spec is most of a pod's size, and only its node and volumes bear on readiness. */
function slim({ metadata, spec, status }: Pod): Pod {
  const kept = { containers: [], nodeName: spec?.nodeName, volumes: spec?.volumes };
  return { metadata: { ...metadata, managedFields: undefined }, spec: kept, status };
}
