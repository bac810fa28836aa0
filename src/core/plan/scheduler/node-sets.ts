import type { Node, PodSpec, Volume } from "../../kube/objects.ts";
import {
  meetsNodeTerms,
  requiredNodeTerms,
  selectsNode,
  untoleratedTaint,
  type NodeTerm,
} from "./could-host.ts";
import { memo } from "./memo.ts";
import { systemOf } from "./systems.ts";
import { wantedLabels } from "./selector-index.ts";

/** The nodes that a pod may use whatever else runs there. A node is its index in the cluster's list. */
export interface NodeSet {
  /** Those that its selector, its node affinity and its volumes allow. */
  selected: number[];
  /** Those of them whose taints it tolerates, and on which it can start. */
  nodes: number[];
  /** Those that the scheduler would use too, but that have another operating system. */
  otherSystem: number[];
  members: ReadonlySet<number>;
}

const placeLabels = ["zone", "region"].flatMap((place) => [
  [`topology.kubernetes.io/${place}`, `topology.kubernetes.io/${place}`],
  [`failure-domain.beta.kubernetes.io/${place}`, `topology.kubernetes.io/${place}`],
]) as [onVolume: string, onNode: string][];

/** Where a volume can be used: each list of terms must be met. Older volumes say it by labels. */
export function reachOf({ metadata, spec }: Volume): NodeTerm[][] {
  const byLabel = placeLabels.flatMap(([onVolume, onNode]) => {
    const values = metadata.labels?.[onVolume]?.split("__");
    if (!values) return [];
    const keys = [onVolume, onNode];
    const there = keys.map((key) => ({ matchExpressions: [{ key, operator: "In", values }] }));
    return [[...there, { matchExpressions: keys.map((key) => ({ key, operator: "DoesNotExist" })) }]];
  });
  const terms = spec?.nodeAffinity?.required?.nodeSelectorTerms;
  return terms ? [terms, ...byLabel] : byLabel;
}

export class NodeSets {
  readonly #all: number[];
  readonly #byLabel = new Map<string, number[]>();
  readonly #known = new Map<string, NodeSet>();

  constructor(private readonly nodes: Node[]) {
    this.#all = [...nodes.keys()];
    for (const [index, { metadata }] of nodes.entries())
      for (const [key, value] of Object.entries({ ...metadata.labels, "metadata.name": metadata.name }))
        memo(this.#byLabel, `${key}=${value}`, () => []).push(index);
  }

  of(spec: PodSpec | undefined, volumes: Volume[] = [], system?: string): NodeSet {
    const own = requiredNodeTerms(spec);
    const reach = volumes.flatMap(reachOf);
    return memo(
      this.#known,
      JSON.stringify([spec?.nodeSelector, own, spec?.tolerations, reach, system]),
      () => {
        const selected = this.#shortlist(spec, own ? [own, ...reach] : reach).filter((index) => {
          const node = this.nodes[index]!;
          return selectsNode(spec, node) && reach.every((terms) => meetsNodeTerms(terms, node));
        });
        const allowed = selected.filter((index) => !untoleratedTaint(spec, this.nodes[index]!));
        const isOther = (index: number): boolean =>
          system !== undefined && (systemOf(this.nodes[index]!) ?? system) !== system;
        const nodes = allowed.filter((index) => !isOther(index));
        return { selected, nodes, otherSystem: allowed.filter(isOther), members: new Set(nodes) };
      },
    );
  }

  /** Each local volume makes a set of its own, so a set must not cost a look at every node. */
  #shortlist(spec: PodSpec | undefined, termLists: NodeTerm[][]): number[] {
    const shortest = (lists: number[][]): number[] =>
      lists.reduce((best, list) => (list.length < best.length ? list : best), this.#all);
    const having = (wanted: string[][]): number[] =>
      shortest(wanted.map((labels) => labels.flatMap((label) => this.#byLabel.get(label) ?? [])));
    const meeting = ({ matchExpressions = [], matchFields = [] }: NodeTerm): number[] =>
      having(wantedLabels({ matchExpressions: [...matchExpressions, ...matchFields] }));
    return shortest([
      having(wantedLabels({ matchLabels: spec?.nodeSelector })),
      ...termLists.map((terms) => [...new Set(terms.flatMap(meeting))]),
    ]);
  }
}
