import type { LabelSelector, Node, Pod, PodSpec } from "../../kube/objects.ts";
import { CORDON_TAINT, tolerates } from "../../kube/pods.ts";
import { matches, type Labels } from "../../kube/selector.ts";
import { requiredNodeTerms, selectsNode, untoleratedTaint } from "./could-host.ts";
import { memo } from "./memo.ts";
import { SelectorIndex } from "./selector-index.ts";

type Affinity = NonNullable<NonNullable<PodSpec["affinity"]>["podAffinity"]>;
export type PeerTerm = NonNullable<Affinity["requiredDuringSchedulingIgnoredDuringExecution"]>[number];
type Constraint = NonNullable<PodSpec["topologySpreadConstraints"]>[number];

/** Nodes sorted into the values of a label. A node without a domain has -1. */
export interface Topology {
  domainOf: Int32Array;
  /** The number of nodes in each domain. */
  sizes: number[];
}

/** A count, in each domain, of some kind of pod. The layout keeps the numbers. */
export interface Counter extends Topology {
  id: number;
}

export interface Spread {
  counter: Counter;
  maxSkew: number;
  minDomains: number;
  countsItself: boolean;
  /** Whether a domain stops counting while all its nodes are cordoned. */
  skipsCordoned: boolean;
}

/** The hard rules that tie a pod's place to other pods' places. */
export interface PeerRules {
  /** The counters that it adds to. */
  counted: Counter[];
  /** Those that must be zero where it lands. */
  avoids: Counter[];
  /** Those that must not be zero there. */
  joins: Counter[];
  /** The first of a set of pods that want each other may land anywhere. */
  joinsItself: boolean;
  spreads: Spread[];
}

interface Scope {
  namespaces: string[];
  namespaceSelector?: LabelSelector;
  selector?: LabelSelector;
}

export function requiredPeerTerms(
  spec: PodSpec | undefined,
  kind: "podAffinity" | "podAntiAffinity",
): PeerTerm[] {
  return spec?.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** Turns pod affinity, anti-affinity and topology spread into counters, shared by all pods that ask alike. */
export class Peers {
  readonly #topologies = new Map<string, Topology>();
  readonly #counters = new Map<string, Counter>();
  readonly #watchers = new SelectorIndex<{ scopes: Scope[]; counter: Counter; role: "counted" | "avoids" }>();

  constructor(
    private readonly nodes: Node[],
    private readonly namespaceLabels: (name: string) => Labels,
  ) {}

  /** What the pod itself asks. Once every pod has been through this, `complete` adds what others ask of it. */
  rulesOf(pod: Pod): PeerRules {
    const repelled = requiredPeerTerms(pod.spec, "podAntiAffinity");
    const attracted = requiredPeerTerms(pod.spec, "podAffinity");
    // Only a pod that matches all of the affinity terms counts for any of them.
    const company = attracted.map((term) => scopeOf(pod, term));
    const hard =
      pod.spec?.topologySpreadConstraints?.filter((one) => one.whenUnsatisfiable !== "ScheduleAnyway") ?? [];
    return {
      counted: repelled.map((term) => this.#counter("avoids", [scopeOf(pod, term)], term.topologyKey)),
      avoids: repelled.map((term) => this.#counter("counted", [scopeOf(pod, term)], term.topologyKey)),
      joins: attracted.map((term) => this.#counter("counted", company, term.topologyKey)),
      joinsItself: company.every((scope) => this.#covers(scope, pod)),
      spreads: hard.map((constraint) => this.#spread(pod, constraint, hard)),
    };
  }

  complete(pod: Pod, rules: PeerRules): void {
    for (const { scopes, counter, role } of this.#watchers.candidates(
      pod.metadata.namespace,
      pod.metadata.labels,
    ))
      if (scopes.every((scope) => this.#covers(scope, pod))) rules[role].push(counter);
  }

  #covers({ namespaces, namespaceSelector, selector }: Scope, { metadata }: Pod): boolean {
    const { namespace = "", labels } = metadata;
    return (
      matches(selector, labels) &&
      (namespaces.includes(namespace) || matches(namespaceSelector, this.namespaceLabels(namespace)))
    );
  }

  #spread(pod: Pod, constraint: Constraint, all: Constraint[]): Spread {
    const { spec, metadata } = pod;
    const { labelSelector, matchLabelKeys = [], topologyKey, maxSkew, minDomains = 1 } = constraint;
    const own = Object.entries(metadata.labels ?? {}).filter(([key]) => matchLabelKeys.includes(key));
    const matchLabels = { ...labelSelector?.matchLabels, ...Object.fromEntries(own) };
    const selector = labelSelector && { ...labelSelector, matchLabels };
    const bySelector = constraint.nodeAffinityPolicy !== "Ignore";
    const byTaints = constraint.nodeTaintsPolicy === "Honor";
    const keys = all.map((one) => one.topologyKey);
    const among = {
      key: [keys, bySelector && [spec?.nodeSelector, requiredNodeTerms(spec)], byTaints && spec?.tolerations],
      includes: (node: Node) =>
        keys.every((key) => node.metadata.labels?.[key] !== undefined) &&
        (!bySelector || selectsNode(spec, node)) &&
        (!byTaints || !untoleratedTaint(spec, node)),
    };
    // The scheduler counts no pod for an empty selector here.
    const isEmpty = Object.keys(matchLabels).length + (selector?.matchExpressions?.length ?? 0) === 0;
    const scope = { namespaces: [metadata.namespace ?? ""], selector: isEmpty ? undefined : selector };
    return {
      counter: this.#counter("counted", [scope], topologyKey, among),
      maxSkew,
      minDomains,
      countsItself: matches(selector, metadata.labels),
      skipsCordoned: byTaints && !tolerates(spec, CORDON_TAINT),
    };
  }

  /** `role` is what the counter is to the pods that the scopes cover. */
  #counter(
    role: "counted" | "avoids",
    scopes: Scope[],
    label: string,
    among?: { key: unknown; includes: (node: Node) => boolean },
  ): Counter {
    const topologyKey = JSON.stringify([label, among?.key]);
    return memo(this.#counters, JSON.stringify([role, scopes, topologyKey]), () => {
      const topology = memo(this.#topologies, topologyKey, () =>
        topologyOf(this.nodes, label, among?.includes),
      );
      const counter = { ...topology, id: this.#counters.size };
      const { namespaces, namespaceSelector, selector } = scopes[0]!;
      if (selector)
        this.#watchers.add(namespaceSelector ? undefined : namespaces, selector, { scopes, counter, role });
      return counter;
    });
  }
}

function scopeOf({ metadata }: Pod, { labelSelector, namespaces = [], namespaceSelector }: PeerTerm): Scope {
  const isOwn = namespaces.length === 0 && !namespaceSelector;
  return {
    namespaces: isOwn ? [metadata.namespace ?? ""] : namespaces,
    namespaceSelector,
    selector: labelSelector,
  };
}

function topologyOf(nodes: Node[], label: string, includes?: (node: Node) => boolean): Topology {
  const domains = new Map<string, number>();
  const sizes: number[] = [];
  const domainOf = Int32Array.from(nodes, (node) => {
    const value = node.metadata.labels?.[label];
    if (value === undefined || includes?.(node) === false) return -1;
    const domain = memo(domains, value, () => domains.size);
    sizes[domain] = (sizes[domain] ?? 0) + 1;
    return domain;
  });
  return { domainOf, sizes };
}
