import type { CountedBudget, Model, Replica, Workload } from "../model.ts";
import { PENDING } from "../scheduler/layout.ts";
import { Placement } from "./placement.ts";
import type { Trouble } from "./trouble.ts";
import type { World } from "./world.ts";

/** One wave in one world: the pods that leave its nodes, and what has come of that so far. */
export class WaveState {
  readonly troubles: Trouble[] = [];
  /** Nodes that would fare better outside this wave. */
  readonly crowding = new Set<number>();
  /** The node that each pod leaves. */
  readonly origins = new Map<Replica, number>();
  readonly readyBefore = new Map<Workload, number>();
  readonly placement: Placement;

  constructor(
    model: Model,
    protected readonly world: World,
    readonly nodes: number[],
    /** Pods that only wait are told, and waves narrowed against downtime, for the expected placement alone. */
    readonly isExpected: boolean,
  ) {
    this.placement = new Placement(model, world, this.troubles, (one) => this.origins.get(one) ?? nodes[0]!);
    for (const node of nodes)
      for (const replica of world.layout.residents[node]!)
        if (replica.fate !== "stays") this.origins.set(replica, node);
  }

  at(replica: Replica): { replica: Replica; node: number } {
    return { replica, node: this.origins.get(replica)! };
  }

  isHere(replica: Replica): boolean {
    return this.world.layout.placeOf(replica) === this.origins.get(replica);
  }

  isDown(replica: Replica): boolean {
    return this.world.works(replica) && this.world.layout.placeOf(replica) === PENDING;
  }

  /** Says whether any preempted pod that has no node is awaited. */
  noteNeededVictims(awaitedByOf: (victim: Replica) => CountedBudget | Replica | undefined): boolean {
    const needed = this.troubles.flatMap((trouble): Trouble[] => {
      if (trouble.kind !== "preempted" || !this.isDown(trouble.replica)) return [];
      const awaitedBy = awaitedByOf(trouble.replica);
      return awaitedBy ? [{ ...trouble, kind: "preempted while needed", awaitedBy }] : [];
    });
    this.troubles.push(...needed);
    return needed.length > 0;
  }
}

/** Budgets that overlap have their own finding. */
export function soleBudget({ budgets }: Replica): CountedBudget | undefined {
  return budgets.length === 1 ? budgets[0] : undefined;
}
