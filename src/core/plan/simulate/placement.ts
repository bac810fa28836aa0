import { mayPreempt, type CountedBudget, type Model, type Replica } from "../model.ts";
import { PENDING } from "../scheduler/layout.ts";
import type { Shape } from "../scheduler/shapes.ts";
import { shuffled } from "./chance.ts";
import type { Trouble } from "./trouble.ts";
import type { World } from "./world.ts";

/** What the controllers and the scheduler do with the pods that a wave evicts. It adds to `troubles`. */
export class Placement {
  constructor(
    private readonly model: Model,
    private readonly world: World,
    private readonly troubles: Trouble[],
    /** The node of the wave that a pod's trouble is told of. */
    private readonly originOf: (replica: Replica) => number,
  ) {}

  /** Places those of the pods that are pending and can be placed. Says whether any was. */
  settle(replicas: Iterable<Replica>): boolean {
    const { layout, scheduler, behaviour } = this.world;
    const homeless = new Set<Shape>();
    let placed = false;
    const queue = this.world.inOrder(behaviour.places, replicas);
    for (const replica of queue) {
      if (layout.placeOf(replica) !== PENDING || homeless.has(replica.shape) || this.awaited(replica))
        continue;
      const mayStray = this.noteWrongSystem(replica);
      const node = scheduler.choose(replica) ?? (mayStray ? undefined : this.#makeRoom(replica, queue));
      if (node === undefined) homeless.add(replica.shape);
      else layout.move(replica, node);
      placed ||= node !== undefined;
    }
    return placed;
  }

  /** The real scheduler knows nothing of images, and likes an empty node of another system as well as any. */
  noteWrongSystem(replica: Replica): boolean {
    const place = this.world.works(replica) ? this.world.scheduler.wrongPlaceFor(replica.shape) : undefined;
    const node = this.originOf(replica);
    if (place !== undefined) this.troubles.push({ kind: "wrong system", replica, node, place });
    return place !== undefined;
  }

  /** What the real scheduler does with a pod that fits on no node that it can use. */
  #makeRoom(replica: Replica, queue: Replica[]): number | undefined {
    const { layout, scheduler } = this.world;
    const origin = this.originOf(replica);
    if (!mayPreempt(this.model, replica)) return undefined;
    if (replica.isHeldUp && !layout.isReplaced(replica)) return undefined;

    // It prefers the victims whose budgets allow it, but a budget does not stop it.
    const exposed = (lower: Replica[]): Replica[] => shuffled(lower.filter(moves), this.world.random);
    const { node, victims = [] } =
      scheduler.preempt(replica, (lower) => this.#withinBudgets(exposed(lower))) ??
      scheduler.preempt(replica, exposed) ??
      {};
    for (const victim of victims) {
      const budget = victim.budgets.find(
        ({ id, sums }) => this.world.works(victim) && layout.headcount(id) < sums.needed,
      );
      const about = { replica: victim, node: origin, by: replica, place: node! };
      this.troubles.push(
        budget ? { kind: "preempted past budget", ...about, budget } : { kind: "preempted", ...about },
      );
      queue.push(victim);
    }
    return node;
  }

  /** As many of the pods as their budgets would let go together. */
  #withinBudgets(replicas: Replica[]): Replica[] {
    const taken = new Map<CountedBudget, number>();
    return replicas.filter((replica) => {
      const budgets = this.world.works(replica) ? replica.budgets : [];
      const isSpent = (budget: CountedBudget): boolean =>
        this.world.layout.headcount(budget.id) - (taken.get(budget) ?? 0) <= budget.sums.needed;
      if (budgets.some(isSpent)) return false;
      for (const budget of budgets) taken.set(budget, (taken.get(budget) ?? 0) + 1);
      return true;
    });
  }

  /** The pod before this one for which its StatefulSet waits. */
  awaited(replica: Replica): Replica | undefined {
    if (!replica.workload?.ordered) return undefined;
    for (const sibling of replica.workload.replicas) {
      if (sibling === replica) break;
      if (!sibling.healthy || this.world.layout.placeOf(sibling) < 0) return sibling;
    }
    return undefined;
  }
}

function moves({ fate }: Replica): boolean {
  return fate === "moves";
}
