import { operatorOf } from "../../operators/operators.ts";
import { groupBy } from "../../text.ts";
import type { Model, Replica } from "../model.ts";
import { conflictsFor } from "../scheduler/filters.ts";
import { PENDING } from "../scheduler/layout.ts";
import { shuffled } from "./chance.ts";
import { WaveDrain } from "./wave-drain.ts";
import { soleBudget, WaveState } from "./wave-state.ts";
import type { World } from "./world.ts";

/** Nodes come back at different times. In a wide wave, this many steps stand for that. */
const RETURN_STEPS = 6;

/**
 * One wave in one world, as the real roll goes: cordon all, drain all, uncordon, wait for the workloads.
 * Where it would stick, that is noted and the wave is forced through, so that later nodes get their own answer.
 */
export class WaveSimulation extends WaveState {
  readonly #closedBefore: number[];

  constructor(
    private readonly model: Model,
    world: World,
    nodes: number[],
    isExpected: boolean,
  ) {
    super(model, world, nodes, isExpected);
    const { layout } = world;
    this.#closedBefore = nodes.filter((node) => layout.closed.has(node));
    for (const node of nodes) layout.closed.add(node);
    if (nodes.length > 1) this.#keepReturningApart();
    new WaveDrain(model, world, this).run();
    this.#noteNoSwitchover();
    const waiting = this.#noteWaiting();
    this.#noteMembersDown(waiting);
    this.#uncordon();
    this.#noteStranded(waiting);
    if (nodes.length > 1) this.#noteCrowding(waiting);
  }

  keep(): void {
    this.world.layout.commit();
    this.world.noteReturn(this.nodes);
  }

  takeBack(): void {
    const { layout } = this.world;
    layout.rollBack();
    for (const node of this.#closedBefore) layout.closed.add(node);
  }

  /** Pods that return to their cordoned nodes all go down with them, which their budget must allow. */
  #keepReturningApart(): void {
    const { layout } = this.world;
    const returning = this.nodes.flatMap((node) =>
      layout.residents[node]!.filter(({ verdict }) => verdict.mayReturn),
    );
    for (const [budget, replicas] of groupBy(returning, soleBudget)) {
      if (!budget) continue;
      const spare = Math.max(1, layout.headcount(budget.id) - budget.sums.needed);
      const first = layout.placeOf(replicas[0]);
      for (const replica of replicas.slice(spare))
        if (layout.placeOf(replica) !== first) this.crowding.add(layout.placeOf(replica));
    }
  }

  #noteNoSwitchover(): void {
    const { layout } = this.world;
    const leaving = [...this.origins.keys()];
    const primaries = leaving.filter(
      ({ pod, verdict, workload }) =>
        workload && verdict.lifted?.length && operatorOf(pod)?.needsSiblingsElsewhere,
    );
    const primaryOf = (replica: Replica): Replica | undefined =>
      primaries.find((one) => one !== replica && one.workload === replica.workload);
    this.noteNeededVictims(primaryOf);
    for (const primary of primaries) {
      const places = primary
        .workload!.replicas.filter((one) => one !== primary)
        .map((one) => layout.placeOf(one));
      if (
        primary.verdict.when !== "never" &&
        places.length > 0 &&
        places.every((node) => layout.closed.has(node))
      )
        this.troubles.push({ kind: "replicas cordoned", ...this.at(primary), places });
    }
    for (const replica of leaving) {
      // One that is held to its node, or whose primary can never go, has its own finding.
      if (!this.isDown(replica) || replica.shape.usable.nodes.length < 2) continue;
      const primary = primaryOf(replica);
      if (!primary || primary.verdict.when === "never") continue;
      const [obstacles, sums] = [this.world.scheduler.obstacles(replica.shape), primary.verdict.lifted![0]!];
      this.troubles.push({ kind: "deadlock", ...this.at(replica), obstacles, budget: { sums } });
    }
  }

  #noteWaiting(): Replica[] {
    const waiting = [...this.origins.keys()].filter((replica) => this.isDown(replica));
    for (const replica of waiting) {
      const { migrates, mayReturn } = replica.verdict;
      if (!migrates && (!this.isExpected || mayReturn || this.placement.awaited(replica))) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.troubles.push({ kind: migrates ? "cannot migrate" : "waits", ...this.at(replica), obstacles });
    }
    return waiting;
  }

  /** A StatefulSet that keeps no ready pod at all has another trouble. */
  #noteMembersDown(waiting: Replica[]): void {
    const isMember = (one: Replica): boolean =>
      one.verdict.unwritten === "oneAtATime" && this.world.works(one);
    const members = groupBy([...this.origins.keys()].filter(isMember), (one) => one.workload);
    for (const [workload, [first]] of groupBy(waiting.filter(isMember), (one) => one.workload)) {
      const pods = members.get(workload)!.length;
      const isTold = this.troubles.some(
        (one) => one.kind === "downtime" && one.replica.workload === workload,
      );
      if (pods > 1 && !isTold) this.troubles.push({ kind: "members down", ...this.at(first), pods });
    }
  }

  #uncordon(): void {
    const { model, world } = this;
    const returning = shuffled(this.nodes, world.random).filter((node) => {
      const { metadata, spec } = model.fleet.nodes[node]!;
      return !spec?.unschedulable || model.inProgress.has(metadata.name);
    });
    for (const [replica, node] of this.origins)
      if (replica.fate === "rejoins" && returning.includes(node)) world.layout.move(replica, node);
    const step = Math.ceil(returning.length / RETURN_STEPS);
    for (let start = 0; start < returning.length; start += step) {
      for (const node of returning.slice(start, start + step)) world.layout.closed.delete(node);
      while (this.placement.settle(world.layout.pending));
    }
  }

  #noteStranded(waiting: Replica[]): void {
    const { layout, scheduler } = this.world;
    const stranded = waiting.filter(
      (replica) =>
        replica.workload &&
        this.isDown(replica) &&
        layout.headcount(replica.workload.id) < this.readyBefore.get(replica.workload)!,
    );
    for (const replica of stranded) {
      if (replica.verdict.mayReturn) continue;
      const after = this.placement.awaited(replica);
      if (!after)
        this.troubles.push({
          kind: "stranded",
          ...this.at(replica),
          obstacles: scheduler.obstacles(replica.shape),
        });
      else if (!stranded.includes(after))
        this.troubles.push({ kind: "not recreated", ...this.at(replica), after });
    }
    for (const replica of stranded) layout.move(replica, this.at(replica).node);
  }

  /** A pod may wait only where it would also wait in a narrower wave. */
  #noteCrowding(waiting: Replica[]): void {
    const { layout } = this.world;
    for (const replica of waiting) {
      const [place, { node: origin }] = [layout.placeOf(replica), this.at(replica)];
      if (place < 0 || this.crowding.has(origin) || replica.shape.usable.nodes.length < 2) continue;
      layout.move(replica, PENDING);
      const conflictAt = conflictsFor(layout, replica.shape);
      const hasOther = this.nodes.some(
        (node) => node !== place && replica.shape.usable.members.has(node) && !conflictAt(node),
      );
      if (hasOther) this.crowding.add(origin);
      layout.move(replica, place);
    }
  }
}
