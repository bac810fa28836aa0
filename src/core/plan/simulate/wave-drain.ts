import { allows, needsBudget } from "../../drain/budgets.ts";
import { attachesOnce } from "../../drain/surge.ts";
import { isOperated } from "../../operators/operators.ts";
import { groupBy } from "../../text.ts";
import { surgeObjection, type CountedBudget, type Model, type Replica } from "../model.ts";
import { GONE, PENDING } from "../scheduler/layout.ts";
import { soleBudget, type WaveState } from "./wave-state.ts";
import type { World } from "./world.ts";

type Siblings = [Replica, ...Replica[]];

/** Empties a wave's nodes as the drain does. Pods that it would stick at are noted, and evicted all the same. */
export class WaveDrain {
  readonly #surged = new Set<CountedBudget>();
  /** Of the pods of workloads at risk: the round in which they are first looked at. */
  readonly #lags = new Map<Replica, number>();
  /** Pods whose workload is surged, or else given up, when one of them is next looked at. */
  readonly #undecided = new Map<Replica, Siblings>();
  readonly #givenUp = new Set<Replica>();

  constructor(
    private readonly model: Model,
    private readonly world: World,
    private readonly wave: WaveState,
  ) {}

  run(): void {
    const { model, world } = this;
    const leaving = [...this.wave.origins.keys()];
    this.#noteSpoiltBudgets(leaving);
    const decide = (siblings: Siblings): void =>
      siblings.forEach((one) => this.#undecided.set(one, siblings));
    const inTurns: Siblings[] = [];
    for (const siblings of this.#atRisk(leaving)) {
      const lag = world.lag();
      for (const one of siblings) this.#lags.set(one, lag);
      if (takeTurns(model, siblings)) inTurns.push(siblings);
      else decide(siblings);
    }
    this.#evictBudgetsFirst(leaving);
    let held = this.#evictWhileAllowed(leaving.filter((one) => this.wave.isHere(one)));

    // An unwritten budget yields where no successor comes.
    for (const siblings of inTurns) {
      const last = siblings.find((one) => this.wave.isHere(one) && this.#isLast(one));
      if (last) decide([last, ...siblings.filter((one) => one !== last)]);
    }
    for (const one of held) if (!this.#undecided.has(one)) this.#givenUp.add(one);
    held = this.#evictWhileAllowed(held);

    const stuck = groupBy(held, soleBudget);
    // The pod that a surge stands in for has yet to pass its budget.
    for (const budget of this.#surged)
      if (!stuck.has(budget) && world.layout.headcount(budget.id) < budget.sums.needed)
        stuck.set(budget, [budget.replicas.find((replica) => this.wave.origins.has(replica))!]);
    for (const [budget, replicas] of stuck) this.#noteHeld(budget!, replicas);
    this.#evict(held, () => true);
  }

  #noteSpoiltBudgets(leaving: Replica[]): void {
    const isToCome = (node: number): boolean =>
      !this.wave.nodes.includes(node) && !this.world.hasReturned(node);
    for (const replica of leaving) {
      const { sums, until } = soleBudget(replica)?.spoilt ?? {};
      if (sums && until?.some(isToCome) && needsBudget(replica.pod) && !allows(replica.pod, sums))
        this.wave.troubles.push({ kind: "spoilt budget", ...this.wave.at(replica), sums });
    }
  }

  /** The leaving pods of each workload that would lose all its ready pods, or whose budget never allows. */
  #atRisk(leaving: Replica[]): Siblings[] {
    const atRisk: Siblings[] = [];
    const ready = leaving.filter((replica) => this.world.works(replica));
    for (const [workload, replicas] of groupBy(ready, (replica) => replica.workload)) {
      if (!workload) continue;
      const before = this.world.layout.headcount(workload.id);
      this.wave.readyBefore.set(workload, before);
      const [{ verdict }] = replicas;
      if (verdict.migrates || verdict.lifted?.length) continue;
      if (replicas.length < before && !soleBudget(replicas[0])?.hopeless) continue;
      atRisk.push(replicas);
      const [first, ...others] = replicas.map((replica) => this.wave.at(replica).node);
      if (this.wave.isExpected)
        for (const other of others) if (other !== first) this.wave.crowding.add(other);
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
      this.wave.placement.noteWrongSystem(first);
      world.layout.move(first, place);
      this.wave.troubles.push({ kind: "surged", ...this.wave.at(first) });
      if (budget?.hopeless) this.#surged.add(budget);
      return true;
    }
    if (budget?.hopeless) {
      const isTold = first.verdict.findings.some(({ code }) => code === "BudgetNeverAllows");
      if (model.surge && !objection && !isTold)
        this.wave.troubles.push({ kind: "cannot surge", ...this.wave.at(first), budget });
    } else {
      const why = objection ?? (place === undefined ? "an extra pod has nowhere to land" : undefined);
      this.wave.troubles.push({
        kind: "downtime",
        ...this.wave.at(first),
        objection: why,
        pods: replicas.length,
      });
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
      if (held.length < before || this.wave.placement.settle(world.layout.pending)) continue;
      if (!held.some(isLate)) break;
      round = Infinity;
    }
    while (this.wave.placement.settle(world.layout.pending));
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
      this.wave.isHere(replica) &&
      this.#mayGo(replica) &&
      (this.#givenUp.has(replica) || !this.#isLast(replica))
    );
  }

  /** The pods of each budget that needs replacements get the room first, up to its last turn. */
  #evictBudgetsFirst(leaving: Replica[]): void {
    const { world } = this;
    const ready = leaving.filter((one) => one.budgets.length > 0 && world.works(one) && !isOperated(one.pod));
    const byBudget = groupBy(ready, soleBudget);
    const isShort = (replica: Replica): boolean => {
      const budget = soleBudget(replica);
      const left = byBudget.get(budget)!.filter((one) => this.wave.isHere(one)).length;
      return budget !== undefined && left > world.layout.headcount(budget.id) - budget.sums.needed;
    };
    this.#evictWhileAllowed(ready.filter(isShort), isShort);
  }

  /** Gives the pods that may not go yet. */
  #evict(replicas: Replica[], mayGo: (replica: Replica) => boolean): Replica[] {
    const { layout, behaviour, random } = this.world;
    const evicted: Replica[] = [];
    const held = replicas.filter((replica) => {
      if (!mayGo(replica)) return true;
      const budget = replica.readySibling && !this.world.works(replica) && soleBudget(replica);
      if (budget && layout.headcount(budget.id) <= budget.sums.needed)
        this.wave.troubles.push({ kind: "counted on", ...this.wave.at(replica), budget });
      layout.move(replica, replica.fate === "moves" ? PENDING : GONE);
      if (random() < behaviour.placesAtOnce) this.wave.placement.settle([replica]);
      else evicted.push(replica);
      return false;
    });
    this.wave.placement.settle(evicted);
    return held.filter((replica) => this.wave.isHere(replica));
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

  #noteHeld(budget: CountedBudget, held: Replica[]): void {
    const down = budget.replicas.filter(
      (replica) => this.wave.origins.has(replica) && this.wave.isDown(replica),
    );
    for (const replica of down) {
      if (this.wave.placement.awaited(replica) && replica !== down[0]) continue;
      const obstacles = this.world.scheduler.obstacles(replica.shape);
      this.wave.troubles.push({ kind: "deadlock", ...this.wave.at(replica), obstacles, budget });
    }
    const isExplained =
      down.length > 0 || this.wave.noteNeededVictims(({ budgets }) => budgets.find((one) => one === budget));
    const ready = this.world.layout.headcount(budget.id);
    const removed = budget.replicas.filter(
      (one) => one.fate === "vanishes" && this.world.layout.placeOf(one) === GONE,
    );
    for (const replica of held) {
      if (!isExplained)
        this.wave.troubles.push({ kind: "exhausted", ...this.wave.at(replica), budget, ready, removed });
      else this.wave.crowding.add(this.wave.at(replica).node);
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
