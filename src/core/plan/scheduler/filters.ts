import type { Layout, PlacedPod } from "./layout.ts";
import type { Counter, Spread } from "./peers.ts";
import { clash } from "./requests.ts";
import type { Shape } from "./shapes.ts";

export type Conflict = "host ports" | "pod anti-affinity" | "pod affinity" | "topology spread";

const NO_CONFLICT = (): undefined => undefined;

/** Tests nodes against the pods that are there. Holds until the next move. */
export function conflictsFor<T extends PlacedPod>(
  layout: Layout<T>,
  { ports, peers }: Shape,
): (node: number) => Conflict | undefined {
  const { avoids, joins, joinsItself, spreads } = peers;
  if (ports.length + avoids.length + joins.length + spreads.length === 0) return NO_CONFLICT;
  const countAt = (counter: Counter, node: number): number =>
    layout.countsOf(counter).get(counter.domainOf[node]!) ?? 0;
  const isFirst = joinsItself && joins.every((counter) => layout.countsOf(counter).size === 0);
  const limits = spreads.map((one) => fewest(layout, one) + one.maxSkew - (one.countsItself ? 1 : 0));
  const holdsPort = ({ shape }: T): boolean =>
    shape.ports.some((held) => ports.some((port) => clash(held, port)));

  return (node) => {
    for (const counter of avoids) if (countAt(counter, node) > 0) return "pod anti-affinity";
    for (const counter of joins)
      if (counter.domainOf[node]! < 0 || (!isFirst && countAt(counter, node) === 0)) return "pod affinity";
    for (let index = 0; index < spreads.length; index++) {
      const { counter } = spreads[index]!;
      if (counter.domainOf[node]! < 0 || countAt(counter, node) > limits[index]!) return "topology spread";
    }
    return ports.length > 0 && layout.residents[node]!.some(holdsPort) ? "host ports" : undefined;
  };
}

/** The count in the emptiest domain, from which skew is measured. */
function fewest<T extends PlacedPod>(
  layout: Layout<T>,
  { counter, minDomains, skipsCordoned }: Spread,
): number {
  const skipped = skipsCordoned ? closedDomains(layout.closed, counter) : undefined;
  const domains = counter.sizes.length - (skipped?.size ?? 0);
  const counts = layout.countsOf(counter);
  if (domains < minDomains || counts.size < domains) return 0;
  let least = Infinity;
  let seen = 0;
  for (const [domain, count] of counts) {
    if (skipped?.has(domain)) continue;
    least = Math.min(least, count);
    seen++;
  }
  return seen < domains ? 0 : least;
}

function closedDomains(closed: ReadonlySet<number>, { domainOf, sizes }: Counter): Set<number> {
  const open = new Map<number, number>();
  for (const node of closed) {
    const domain = domainOf[node]!;
    if (domain >= 0) open.set(domain, (open.get(domain) ?? sizes[domain]!) - 1);
  }
  return new Set([...open.keys()].filter((domain) => open.get(domain) === 0));
}
