import { titleOf } from "../../kube/objects.ts";
import type { Model, Replica, Workload } from "../model.ts";
import type { Layout } from "../scheduler/layout.ts";
import type { Objection } from "./data-rules.ts";

export interface Candidates {
  /** Nodes that are in the wave already. */
  start: number[];
  queue: Iterable<number>;
  width: number;
  dropped: ReadonlySet<number>;
}

/** Adds nodes to a wave, passing over those that plainly may not join it. `reason` is about the first of those. */
export function pickWave(
  { fleet }: Model,
  layout: Layout<Replica>,
  objections: Objection[],
  { start, queue, width, dropped }: Candidates,
): { nodes: number[]; reason?: string } {
  if (start.length >= width) return { nodes: start };
  const wave = new Set<number>();
  const names = new Set<string>();
  const nameOf = (node: number): string => fleet.nodes[node]!.metadata.name;
  const taken = new Map<Workload, number>();
  const statefulSets = new Set<Workload>();
  const take = (node: number): void => {
    wave.add(node);
    names.add(nameOf(node));
    for (const set of membersOn(layout, node)) statefulSets.add(set);
    for (const [workload, pods] of readyPodsOn(layout, node))
      taken.set(workload, (taken.get(workload) ?? 0) + pods);
  };
  const objectionTo = (node: number): string | undefined => {
    for (const rule of objections) {
      const objection = rule(nameOf(node), names);
      if (objection) return objection;
    }
    for (const [workload, pods] of readyPodsOn(layout, node))
      if (taken.has(workload) && taken.get(workload)! + pods >= layout.headcount(workload.id))
        return `${titleOf(workload.ref)} would have no ready pod`;
    const set = membersOn(layout, node).find((one) => statefulSets.has(one));
    return set && `two members of ${titleOf(set.ref)}, which has no budget, would be in one wave`;
  };

  start.forEach(take);
  let reason: string | undefined;
  let looks = 4 * width + 32;
  for (const node of queue) {
    if (wave.size >= width) break;
    if (wave.has(node) || dropped.has(node)) continue;
    const objection = objectionTo(node);
    if (objection) reason ??= `with ${nameOf(node)} too, ${objection}`;
    else take(node);
    if (reason && --looks === 0) break;
  }
  return { nodes: [...wave].sort((a, b) => a - b), reason };
}

/** The StatefulSets that go one member at a time, and have a member on the node. */
function membersOn({ residents }: Layout<Replica>, node: number): Workload[] {
  return residents[node]!.filter(({ verdict }) => verdict.unwritten === "oneAtATime").map(
    ({ workload }) => workload!,
  );
}

function readyPodsOn({ residents }: Layout<Replica>, node: number): Map<Workload, number> {
  const pods = new Map<Workload, number>();
  for (const { fate, healthy, workload } of residents[node]!)
    if (fate === "moves" && healthy && workload) pods.set(workload, (pods.get(workload) ?? 0) + 1);
  return pods;
}
