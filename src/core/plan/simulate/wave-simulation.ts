import { allows } from "../../drain/budgets.ts";
import { attachesOnce } from "../../drain/surge.ts";
import { isOperated, operatorOf } from "../../operators/operators.ts";
import { conflictsFor } from "../scheduler/filters.ts";
import { GONE, PENDING } from "../scheduler/layout.ts";
import { groupBy } from "../../text.ts";
import { shuffled } from "./chance.ts";
import { surgeObjection, type CountedBudget, type Model, type Replica, type Workload } from "../model.ts";
import { Placement } from "./placement.ts";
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
  /** Of the pods of workloads at risk: the round in which they are first looked at. */
  readonly #lags = new Map<Replica, number>();
  /** Pods whose workload is surged, or else given up, when one of them is next looked at. */
  readonly #undecided = new Map<Replica, Siblings>();
  readonly #givenUp = new Set<Replica>();
  readonly #placement: Placement;
  readonly #closedBefore: number[];

  constructor(
    private readonly model: Model,
    private readonly world: World,
    private readonly wave: number[],
    /** Pods that only wait are told, and waves narrowed against downtime, for the expected placement alone. */
    private readonly isExpected: boolean,
  ) {
    const { layout } = world;
    this.#placement = new Placement(model, world, this.troubles, (one) => this.#origins.get(one) ?? wave[0]!);
    this.#closedBefore = wave.filter((node) => layout.closed.has(node));
    for (const node of wave) {
      layout.closed.add(node);
      for (const replica of layout.residents[node]!)
        if (replica.fate !== "stays") this.#origins.set(replica, node);
    }
    const leaving = [...this.#origins.keys()];
    if (wave.length > 1) this.#keepReturningApart();
    this.#drain(leaving, this.#atRisk(leaving));
    this.#noteNoSwitchover();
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
    const ready = leaving.filter((replica) => this.world.works(replica));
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
      this.#placement.noteWrongSystem(first);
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

  /** Evicts in rounds, each of which ends when its replacements are ready, until no more may go. Gives the rest. */
  #evictWhileAllowed(replicas: Replica[], isDue: (replica: Replica) => boolean = () => true): Replica[] {
    const { world } = this;
    let held = world.inOrder(world.behaviour.evicts, replicas);
    for (let round = 0; held.length > 0; round++) {
      const before = held.length;
      const isLate = (replica: Replica): boolean => (this.#lags.get(replica) ?? 0) > round;
      held = this.#evict(
        held,
        (replica) => !isLate(replica) && isDue(replica) && this.#takesItsTurn(replica),
      );
      if (held.length < before || this.#placement.settle(world.layout.pending)) continue;
      if (!held.some(isLate)) break;
      round = Infinity;
    }
    while (this.#placement.settle(world.layout.pending));
    return held;
  }

  /** Whether it goes now. A workload that has no pod to spare is first surged, or else given up. */
  #takesItsTurn(replica: Replica): boolean {
    const siblings = this.#undecided.get(replica);
    if (siblings) {
      for (const one of siblings) this.#undecided.delete(one);
      if (!this.#surgeOrGoDown(siblings)) for (const one of siblings) this.#givenUp.add(one);
    }
    return (
      this.#isHere(replica) && this.#mayGo(replica) && (this.#givenUp.has(replica) || !this.#isLast(replica))
    );
  }

  #isHere(replica: Replica): boolean {
    return this.world.layout.placeOf(replica) === this.#origins.get(replica);
  }

  /** The pods of each budget that needs replacements get the room first, up to its last turn. */
  #evictBudgetsFirst(leaving: Replica[]): void {
    const { world } = this;
    const ready = leaving.filter((one) => one.budgets.length > 0 && world.works(one) && !isOperated(one.pod));
    const byBudget = groupBy(ready, soleBudget);
    const isShort = (replica: Replica): boolean => {
      const budget = soleBudget(replica);
      const left = byBudget.get(budget)!.filter((one) => this.#isHere(one)).length;
      return budget !== undefined && left > world.layout.headcount(budget.id) - budget.sums.needed;
    };
    this.#evictWhileAllowed(ready.filter(isShort), isShort);
  }

  #drain(leaving: Replica[], atRisk: Siblings[]): void {
    const { model, world } = this;
    const decide = (siblings: Siblings): void =>
      siblings.forEach((one) => this.#undecided.set(one, siblings));
    const inTurns: Siblings[] = [];
    for (const siblings of atRisk) {
      const lag = world.lag();
      for (const one of siblings) this.#lags.set(one, lag);
      if (takeTurns(model, siblings)) inTurns.push(siblings);
      else decide(siblings);
    }
    this.#evictBudgetsFirst(leaving);
    let held = this.#evictWhileAllowed(leaving.filter((one) => this.#isHere(one)));

    // An unwritten budget yields where no successor comes.
    for (const siblings of inTurns) {
      const last = siblings.find((one) => this.#isHere(one) && this.#isLast(one));
      if (last) decide([last, ...siblings.filter((one) => one !== last)]);
    }
    for (const one of held) if (!this.#undecided.has(one)) this.#givenUp.add(one);
    held = this.#evictWhileAllowed(held);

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
      const budget = replica.readySibling && !this.world.works(replica) && soleBudget(replica);
      if (budget && layout.headcount(budget.id) <= budget.sums.needed)
        this.troubles.push({ kind: "counted on", ...this.#at(replica), budget });
      layout.move(replica, replica.fate === "moves" ? PENDING : GONE);
      if (random() < behaviour.placesAtOnce) this.#placement.settle([replica]);
      else evicted.push(replica);
      return false;
    });
    this.#placement.settle(evicted);
    return held.filter((replica) => this.#isHere(replica));
  }

  #isLast(replica: Replica): boolean {
    const { family, verdict } = replica;
    return (
      family >= 0 &&
      this.world.layout.headcount(family) === 1 &&
      verdict.unwritten !== undefined &&
      this.world.works(replica)
    );
  }

  #mayGo(replica: Replica): boolean {
    const budget = soleBudget(replica);
    if (!budget || (!replica.healthy && replica.pod.status?.phase === "Pending")) return true;
    const healthy = this.world.layout.headcount(budget.id);
    if (this.#surged.has(budget)) return healthy + 1 > budget.sums.needed;
    // A budget that never allows has its own finding. Whoever accepts that expects it to be lifted.
    const pod = replica.readySibling && this.world.works(replica) ? replica.readySibling : replica.pod;
    return budget.hopeless || allows(pod, budget.sums, healthy);
  }

  #isDown(replica: Replica): boolean {
    return this.world.works(replica) && this.world.layout.placeOf(replica) === PENDING;
  }

  #noteHeld(budget: CountedBudget, held: Replica[]): void {
    const down = budget.replicas.filter((replica) => this.#origins.has(replica) && this.#isDown(replica));
    for (const replica of down) {
      if (this.#placement.awaited(replica) && replica !== down[0]) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.troubles.push({ kind: "deadlock", ...this.#at(replica), obstacles, budget });
    }
    const isExplained =
      down.length > 0 || this.#noteNeededVictims(({ budgets }) => budgets.find((one) => one === budget));
    const ready = this.world.layout.headcount(budget.id);
    const removed = budget.replicas.filter(
      (one) => one.fate === "vanishes" && this.world.layout.placeOf(one) === GONE,
    );
    for (const replica of held) {
      if (!isExplained)
        this.troubles.push({ kind: "exhausted", ...this.#at(replica), budget, ready, removed });
      else this.crowding.add(this.#at(replica).node);
    }
  }

  #noteNoSwitchover(): void {
    const needsSiblings = (one: Replica): unknown =>
      this.#origins.has(one) && one.verdict.lifted?.length && operatorOf(one.pod)?.needsSiblingsElsewhere;
    this.#noteNeededVictims(({ workload }) => workload?.replicas.find(needsSiblings));
    for (const replica of this.#origins.keys()) {
      // One that is held to its node, or whose primary can never go, has its own finding.
      if (!this.#isDown(replica) || replica.shape.usable.nodes.length < 2) continue;
      const primary = replica.workload?.replicas.find((one) => one !== replica && needsSiblings(one));
      if (!primary || primary.verdict.when === "never") continue;
      const [obstacles, sums] = [this.world.scheduler.obstacles(replica.shape), primary.verdict.lifted![0]!];
      this.troubles.push({ kind: "deadlock", ...this.#at(replica), obstacles, budget: { sums } });
    }
  }

  /** Says whether any preempted pod that has no node is awaited. */
  #noteNeededVictims(awaitedByOf: (victim: Replica) => CountedBudget | Replica | undefined): boolean {
    const needed = this.troubles.flatMap((trouble): Trouble[] => {
      if (trouble.kind !== "preempted" || !this.#isDown(trouble.replica)) return [];
      const awaitedBy = awaitedByOf(trouble.replica);
      return awaitedBy ? [{ ...trouble, kind: "preempted while needed", awaitedBy }] : [];
    });
    this.troubles.push(...needed);
    return needed.length > 0;
  }

  #noteWaiting(): Replica[] {
    const waiting = [...this.#origins.keys()].filter((replica) => this.#isDown(replica));
    for (const replica of waiting) {
      const { migrates, mayReturn } = replica.verdict;
      if (!migrates && (!this.isExpected || mayReturn || this.#placement.awaited(replica))) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.troubles.push({ kind: migrates ? "cannot migrate" : "waits", ...this.#at(replica), obstacles });
    }
    return waiting;
  }

  /** A StatefulSet that keeps no ready pod at all has another trouble. */
  #noteMembersDown(leaving: Replica[], waiting: Replica[]): void {
    const isMember = (one: Replica): boolean =>
      one.verdict.unwritten === "oneAtATime" && this.world.works(one);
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
      while (this.#placement.settle(world.layout.pending));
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
      const after = this.#placement.awaited(replica);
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

/** Budgets that overlap have their own finding. */
function soleBudget({ budgets }: Replica): CountedBudget | undefined {
  return budgets.length === 1 ? budgets[0] : undefined;
}
