import type { LabelSelector } from "../../kube/objects.ts";
import type { Labels } from "../../kube/selector.ts";
import { memo } from "./memo.ts";

const ANY = "*";

/** For each requirement that names its values, the labels of which a match must have one. */
export function wantedLabels({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[][] {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => [`${key}=${value}`]),
    ...matchExpressions
      .filter(({ operator }) => operator === "In")
      .map(({ key, values }) => [...new Set(values)].map((value) => `${key}=${value}`)),
  ];
}

/** Finds the few selectors that may match a pod, without trying them all. */
export class SelectorIndex<T> {
  readonly #byNamespace = new Map<string, Map<string, T[]>>();

  /** No namespaces means any. */
  add(namespaces: string[] | undefined, selector: LabelSelector, item: T): void {
    for (const namespace of new Set(namespaces ?? [ANY])) {
      const byLabel = memo(this.#byNamespace, namespace, () => new Map<string, T[]>());
      const load = (labels: string[]): number =>
        labels.reduce((sum, label) => sum + (byLabel.get(label)?.length ?? 0), 0);
      const [rarest = [ANY]] = wantedLabels(selector).sort((a, b) => load(a) - load(b));
      for (const label of rarest) memo(byLabel, label, () => []).push(item);
    }
  }

  /** Each item at most once. The caller still has to test them. */
  candidates(namespace: string | undefined, labels: Labels): T[] {
    const found: T[] = [];
    for (const byLabel of [this.#byNamespace.get(namespace ?? ""), this.#byNamespace.get(ANY)]) {
      if (!byLabel) continue;
      found.push(...(byLabel.get(ANY) ?? []));
      for (const key in labels) found.push(...(byLabel.get(`${key}=${labels[key]}`) ?? []));
    }
    return found;
  }
}
