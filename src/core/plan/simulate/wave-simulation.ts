import { allows } from "../../drain/budgets.ts";
import { attachesOnce } from "../../drain/surge.ts";
import { conflictsFor } from "../scheduler/filters.ts";
import { GONE, PENDING } from "../scheduler/layout.ts";
import type { Shape } from "../scheduler/shapes.ts";
import { groupBy } from "../../text.ts";
import { shuffled } from "./chance.ts";
import { surgeObjection, type CountedBudget, type Model, type Replica, type Workload } from "../model.ts";
import type { Trouble } from "./trouble.ts";
import type { World } from "./world.ts";

type Siblings = [Replica, ...Replica[]];

/** Nodes come back at different times. In a wide wave, this many steps stand for that. */
const RETURN_STEPS = 6;

/**
 * One wave in one world, as the real roll goes: cordon all, drain all, uncordon, wait for the workloads.
 * Where it would stick, that is noted and the wave is forced through, so that later nodes get their own answer.
 */
export class WaveSimulation {
  readonly troubles: Trouble[] = [];
  /** Nodes that would fare better outside this wave. */
  readonly crowding = new Set<number>();
  readonly #origins = new Map<Replica, number>();
  readonly #readyBefore = new Map<Workload, number>();
  readonly #surged = new Set<CountedBudget>();
  readonly #closedBefore: number[];

  constructor(
    private readonly model: Model,
    private readonly world: World,
    private readonly wave: number[],
    /** Pods that only wait are told, and waves narrowed against downtime, for the expected placement alone. */
    private readonly isExpected: boolean,
  ) {
    const { layout } = world;
    this.#closedBefore = wave.filter((node) => layout.closed.has(node));
    for (const node of wave) {
      layout.closed.add(node);
      for (const replica of layout.residents[node]!)
        if (replica.fate !== "stays") this.#origins.set(replica, node);
    }
    const leaving = [...this.#origins.keys()];
    if (wave.length > 1) this.#keepReturningApart();
    this.#drain(leaving, this.#atRisk(leaving));
    const waiting = this.#noteWaiting();
    this.#noteMembersDown(leaving, waiting);
    this.#uncordon();
    this.#noteStranded(waiting);
    if (wave.length > 1) this.#noteCrowding(waiting);
  }

  keep(): void {
    this.world.layout.commit();
    this.world.noteReturn(this.wave);
  }

  takeBack(): void {
    const { layout } = this.world;
    layout.rollBack();
    for (const node of this.#closedBefore) layout.closed.add(node);
  }

  #at(replica: Replica): { replica: Replica; node: number } {
    return { replica, node: this.#origins.get(replica)! };
  }

  /** Pods that return to their cordoned nodes all go down with them, which their budget must allow. */
  #keepReturningApart(): void {
    const { layout } = this.world;
    const returning = this.wave.flatMap((node) =>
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

  /** The leaving pods of each workload that would lose all its ready pods, or whose budget never allows. */
  #atRisk(leaving: Replica[]): Siblings[] {
    const atRisk: Siblings[] = [];
    const ready = leaving.filter((replica) => this.#works(replica));
    for (const [workload, replicas] of groupBy(ready, (replica) => replica.workload)) {
      if (!workload) continue;
      const before = this.world.layout.headcount(workload.id);
      this.#readyBefore.set(workload, before);
      const [{ verdict }] = replicas;
      if (verdict.migrates || verdict.lifted?.length) continue;
      if (replicas.length < before && !soleBudget(replicas[0])?.hopeless) continue;
      atRisk.push(replicas);
      const [first, ...others] = replicas.map((replica) => this.#at(replica).node);
      if (this.isExpected) for (const other of others) if (other !== first) this.crowding.add(other);
    }
    return atRisk;
  }

  /** A surge is modelled as its first pod moving before it is evicted. Says whether there was one. */
  #surgeOrGoDown(replicas: Siblings): boolean {
    const { model, world } = this;
    const [first] = replicas;
    const budget = soleBudget(first);
    // Its own budget keeps it, which is another trouble.
    if (budget && !budget.hopeless && budget.sums.needed > 0 && budget.sums.workloads.length === 1)
      return false;
    const objection = surgeObjection(model, first) ?? (budget?.hopeless ? undefined : whyDownAnyway(first));
    const place = objection ? undefined : world.scheduler.choose(first);
    if (model.surge && place !== undefined) {
      this.#noteWrongSystem(first);
      world.layout.move(first, place);
      this.troubles.push({ kind: "surged", ...this.#at(first) });
      if (budget?.hopeless) this.#surged.add(budget);
      return true;
    }
    if (budget?.hopeless) {
      const isTold = first.verdict.findings.some(({ code }) => code === "BudgetNeverAllows");
      if (model.surge && !objection && !isTold)
        this.troubles.push({ kind: "cannot surge", ...this.#at(first), budget });
    } else {
      const why = objection ?? (place === undefined ? "an extra pod has nowhere to land" : undefined);
      this.troubles.push({ kind: "downtime", ...this.#at(first), objection: why, pods: replicas.length });
    }
    return false;
  }

  /** `keepsLast` holds back the last ready pod of each workload that has an unwritten budget. */
  #evictWhileAllowed(replicas: Replica[], keepsLast = true): Replica[] {
    const { world } = this;
    let held = world.inOrder(world.behaviour.evicts, replicas);
    do {
      for (let before = Infinity; held.length > 0 && held.length < before;) {
        before = held.length;
        held = this.#evict(held, (replica) => this.#mayGo(replica) && !(keepsLast && this.#isLast(replica)));
      }
    } while (this.#settle(world.layout.pending));
    return held;
  }

  #drain(leaving: Replica[], atRisk: Siblings[]): void {
    const { model, world } = this;
    const lone = atRisk.filter((replicas) => !takeTurns(model, replicas));
    const withoutSurged = (held: Replica[], groups: Siblings[]): Replica[] => {
      const byFirst = new Map(groups.map((replicas) => [replicas[0], replicas]));
      const racing = world.inOrder(world.behaviour.places, byFirst.keys());
      const surged = new Set(racing.filter((first) => this.#surgeOrGoDown(byFirst.get(first)!)));
      return held.filter((replica) => !surged.has(replica));
    };
    let held = leaving;
    if (model.surge && lone.length > 0 && world.behaviour.placesAtOnce < 1) {
      // A surge takes a moment to start, in which other pods can take the room that it needs.
      const late = new Set(lone.flat());
      held = [...late, ...this.#evictWhileAllowed(leaving.filter((replica) => !late.has(replica)))];
    }
    held = this.#evictWhileAllowed(withoutSurged(held, lone));

    // An unwritten budget yields where no successor comes.
    const unrelieved = atRisk.flatMap((replicas): Siblings[] => {
      if (!takeTurns(model, replicas)) return [];
      const last = replicas.find(
        (one) => world.layout.placeOf(one) === this.#origins.get(one) && this.#isLast(one),
      );
      return last ? [[last, ...replicas.filter((one) => one !== last)]] : [];
    });
    if (held.length > 0) held = this.#evictWhileAllowed(withoutSurged(held, unrelieved), false);

    const stuck = groupBy(held, soleBudget);
    // The pod that a surge stands in for has yet to pass its budget.
    for (const budget of this.#surged)
      if (!stuck.has(budget) && world.layout.headcount(budget.id) < budget.sums.needed)
        stuck.set(budget, [budget.replicas.find((replica) => this.#origins.has(replica))!]);
    for (const [budget, replicas] of stuck) this.#noteHeld(budget!, replicas);
    this.#evict(held, () => true);
  }

  /** Gives the pods that may not go yet. */
  #evict(replicas: Replica[], mayGo: (replica: Replica) => boolean): Replica[] {
    const { layout, behaviour, random } = this.world;
    const evicted: Replica[] = [];
    const held = replicas.filter((replica) => {
      if (!mayGo(replica)) return true;
      const budget = replica.readySibling && !this.#works(replica) && soleBudget(replica);
      if (budget && layout.headcount(budget.id) <= budget.sums.needed)
        this.troubles.push({ kind: "counted on", ...this.#at(replica), budget });
      layout.move(replica, replica.fate === "moves" ? PENDING : GONE);
      if (random() < behaviour.placesAtOnce) this.#settle([replica]);
      else evicted.push(replica);
      return false;
    });
    this.#settle(evicted);
    return held;
  }

  #isLast(replica: Replica): boolean {
    const { family, verdict } = replica;
    return (
      family >= 0 &&
      this.world.layout.headcount(family) === 1 &&
      verdict.unwritten !== undefined &&
      this.#works(replica)
    );
  }

  #mayGo(replica: Replica): boolean {
    const budget = soleBudget(replica);
    if (!budget || (!replica.healthy && replica.pod.status?.phase === "Pending")) return true;
    const healthy = this.world.layout.headcount(budget.id);
    if (this.#surged.has(budget)) return healthy + 1 > budget.sums.needed;
    // A budget that never allows has its own finding. Whoever accepts that expects it to be lifted.
    const pod = replica.readySibling && this.#works(replica) ? replica.readySibling : replica.pod;
    return budget.hopeless || allows(pod, budget.sums, healthy);
  }

  /** Places those of the pods that are pending and can be placed. Says whether any was. */
  #settle(replicas: Iterable<Replica>): boolean {
    const { layout, scheduler, behaviour } = this.world;
    const homeless = new Set<Shape>();
    let placed = false;
    const queue = this.world.inOrder(behaviour.places, replicas);
    for (const replica of queue) {
      if (layout.placeOf(replica) !== PENDING || homeless.has(replica.shape) || this.#awaited(replica))
        continue;
      const mayStray = this.#noteWrongSystem(replica);
      const node = scheduler.choose(replica) ?? (mayStray ? undefined : this.#makeRoom(replica, queue));
      if (node === undefined) homeless.add(replica.shape);
      else layout.move(replica, node);
      placed ||= node !== undefined;
    }
    return placed;
  }

  /** The real scheduler knows nothing of images, and likes an empty node of another system as well as any. */
  #noteWrongSystem(replica: Replica): boolean {
    const place = this.#works(replica) ? this.world.scheduler.wrongPlaceFor(replica.shape) : undefined;
    const node = this.#origins.get(replica) ?? this.wave[0]!;
    if (place !== undefined) this.troubles.push({ kind: "wrong system", replica, node, place });
    return place !== undefined;
  }

  /** What the real scheduler does with a pod that fits on no node that it can use. */
  #makeRoom(replica: Replica, queue: Replica[]): number | undefined {
    const { layout, scheduler } = this.world;
    const origin = this.#origins.get(replica) ?? this.wave[0]!;
    const { preempts, priority } = replica.shape;
    if (!preempts || priority <= this.model.lowestPriority) return undefined;

    // It prefers the victims whose budgets allow it, but a budget does not stop it.
    const { node, victims = [] } =
      scheduler.preempt(replica, (lower) => this.#withinBudgets(lower.filter(moves))) ??
      scheduler.preempt(replica, (lower) => lower.filter(moves)) ??
      {};
    for (const victim of victims) {
      const budget = victim.budgets.find(
        ({ id, sums }) => this.#works(victim) && layout.headcount(id) < sums.needed,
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
      const budgets = this.#works(replica) ? replica.budgets : [];
      const isSpent = (budget: CountedBudget): boolean =>
        this.world.layout.headcount(budget.id) - (taken.get(budget) ?? 0) <= budget.sums.needed;
      if (budgets.some(isSpent)) return false;
      for (const budget of budgets) taken.set(budget, (taken.get(budget) ?? 0) + 1);
      return true;
    });
  }

  /** The pod before this one for which its StatefulSet waits. */
  #awaited(replica: Replica): Replica | undefined {
    if (!replica.workload?.ordered) return undefined;
    for (const sibling of replica.workload.replicas) {
      if (sibling === replica) break;
      if (!sibling.healthy || this.world.layout.placeOf(sibling) < 0) return sibling;
    }
    return undefined;
  }

  /** Whether it is ready when it has a node, at this point of the roll. */
  #works(replica: Replica): boolean {
    return replica.healthy || (replica.readySibling !== undefined && this.world.layout.isReplaced(replica));
  }

  #isDown(replica: Replica): boolean {
    return this.#works(replica) && this.world.layout.placeOf(replica) === PENDING;
  }

  #noteHeld(budget: CountedBudget, held: Replica[]): void {
    const down = budget.replicas.filter((replica) => this.#origins.has(replica) && this.#isDown(replica));
    for (const replica of down) {
      if (this.#awaited(replica) && replica !== down[0]) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.troubles.push({ kind: "deadlock", ...this.#at(replica), obstacles, budget });
    }
    const ready = this.world.layout.headcount(budget.id);
    const removed = budget.replicas.filter(
      (one) => one.fate === "vanishes" && this.world.layout.placeOf(one) === GONE,
    );
    for (const replica of held) {
      if (down.length === 0)
        this.troubles.push({ kind: "exhausted", ...this.#at(replica), budget, ready, removed });
      else this.crowding.add(this.#at(replica).node);
    }
  }

  #noteWaiting(): Replica[] {
    const waiting = [...this.#origins.keys()].filter((replica) => this.#isDown(replica));
    for (const replica of waiting) {
      const { migrates, mayReturn } = replica.verdict;
      if (!migrates && (!this.isExpected || mayReturn || this.#awaited(replica))) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.troubles.push({ kind: migrates ? "cannot migrate" : "waits", ...this.#at(replica), obstacles });
    }
    return waiting;
  }

  /** A StatefulSet that keeps no ready pod at all has another trouble. */
  #noteMembersDown(leaving: Replica[], waiting: Replica[]): void {
    const isMember = (one: Replica): boolean => one.verdict.unwritten === "oneAtATime" && this.#works(one);
    const members = groupBy(leaving.filter(isMember), (one) => one.workload);
    for (const [workload, [first]] of groupBy(waiting.filter(isMember), (one) => one.workload)) {
      const pods = members.get(workload)!.length;
      const isTold = this.troubles.some(
        (one) => one.kind === "downtime" && one.replica.workload === workload,
      );
      if (pods > 1 && !isTold) this.troubles.push({ kind: "members down", ...this.#at(first), pods });
    }
  }

  #uncordon(): void {
    const { model, world } = this;
    const returning = shuffled(this.wave, world.random).filter((node) => {
      const { metadata, spec } = model.fleet.nodes[node]!;
      return !spec?.unschedulable || model.inProgress.has(metadata.name);
    });
    for (const [replica, node] of this.#origins)
      if (replica.fate === "rejoins" && returning.includes(node)) world.layout.move(replica, node);
    const step = Math.ceil(returning.length / RETURN_STEPS);
    for (let start = 0; start < returning.length; start += step) {
      for (const node of returning.slice(start, start + step)) world.layout.closed.delete(node);
      while (this.#settle(world.layout.pending));
    }
  }

  #noteStranded(waiting: Replica[]): void {
    const { layout, scheduler } = this.world;
    const stranded = waiting.filter(
      (replica) =>
        replica.workload &&
        this.#isDown(replica) &&
        layout.headcount(replica.workload.id) < this.#readyBefore.get(replica.workload)!,
    );
    for (const replica of stranded) {
      if (replica.verdict.mayReturn) continue;
      const after = this.#awaited(replica);
      if (!after)
        this.troubles.push({
          kind: "stranded",
          ...this.#at(replica),
          obstacles: scheduler.obstacles(replica.shape),
        });
      else if (!stranded.includes(after))
        this.troubles.push({ kind: "not recreated", ...this.#at(replica), after });
    }
    for (const replica of stranded) layout.move(replica, this.#at(replica).node);
  }

  /** A pod may wait only where it would also wait in a narrower wave. */
  #noteCrowding(waiting: Replica[]): void {
    const { layout } = this.world;
    for (const replica of waiting) {
      const [place, { node: origin }] = [layout.placeOf(replica), this.#at(replica)];
      if (place < 0 || this.crowding.has(origin) || replica.shape.usable.nodes.length < 2) continue;
      layout.move(replica, PENDING);
      const conflictAt = conflictsFor(layout, replica.shape);
      const hasOther = this.wave.some(
        (node) => node !== place && replica.shape.usable.members.has(node) && !conflictAt(node),
      );
      if (hasOther) this.crowding.add(origin);
      layout.move(replica, place);
    }
  }
}

function whyDownAnyway({ verdict, budgets }: Replica): string | undefined {
  if (verdict.mayReturn) return "its successor may land on the cordoned node";
  if (verdict.unwritten) return undefined;
  return budgets.length > 0 ? "the drain leaves that to its budget" : "its downtime is accepted";
}

/** Whether the last of these pods waits for another's replacement, and so needs no surge. */
function takeTurns({ directory }: Model, [first, second]: Siblings): boolean {
  if (!second || !first.verdict.unwritten || first.verdict.mayReturn || soleBudget(first)?.hopeless)
    return false;
  const shared = directory.claimsOf(second.pod);
  return !directory.claimsOf(first.pod).some((claim) => attachesOnce(claim) && shared.includes(claim));
}

function moves({ fate }: Replica): boolean {
  return fate === "moves";
}

/** Budgets that overlap have their own finding. */
function soleBudget({ budgets }: Replica): CountedBudget | undefined {
  return budgets.length === 1 ? budgets[0] : undefined;
}
