import type { Tally } from "../../core/drain/budgets.ts";
import type { Hold } from "../../core/drain/next-step.ts";
import type { Surged } from "../../core/drain/report.ts";
import { LANDING_MS, Siblings, type Drain, type Needs, type Turn } from "../../core/drain/siblings.ts";
import { attachesOnce, replicasOf, surgePatch } from "../../core/drain/surge.ts";
import type { Owner } from "../../core/drain/cluster-facts.ts";
import { hasStatus, messageOf, Stopped } from "../../core/errors.ts";
import { finding, podFinding, type Finding } from "../../core/findings/finding.ts";
import { conditionOf, titleOf, type Deployment, type Pod } from "../../core/kube/objects.ts";
import {
  isActive,
  isHealthy,
  isSurged,
  patternFor,
  workloadOf,
  type WorkloadRef,
} from "../../core/kube/pods.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { memo } from "../../core/plan/scheduler/memo.ts";
import { builtInKindOf, keyOf } from "../../core/workloads/state.ts";
import type { Context, LiveView } from "../../ports.ts";
import { update } from "../shared/update.ts";
import { readTally } from "./read-facts.ts";
import type { Survey } from "./survey.ts";
import { undoSurge } from "./undo-surge.ts";
import { declined, mayNeverAllow, whyNoSurge } from "./weigh-surge.ts";

/** What the drain knows of a pod's needs without reading anything. */
export type Asked = Pick<Needs, "unwritten" | "otherNode">;

interface Note {
  node: string;
  surge?: Surged;
  declined?: Finding;
  downtime?: Finding;
}

/** Keeps one workload available while its pods leave: it watches them, and surges where that is needed. */
export class WorkloadGuard {
  /** The pods that have, or may have, been taken out of their ReplicaSet, by UID. */
  readonly surged = new Map<string, Pod>();
  /** Why there is no surge, where one was wanted. */
  objection?: string;
  readonly #siblings: Siblings;
  /** What was done about each pod, in order, by its UID. */
  readonly #notes = new Map<string, Note>();
  /** The pods whose turn has been asked for. */
  readonly #asked = new Map<string, Asked>();
  readonly #awaiting = new Set<string>();
  readonly #heldClaims = new Map<string, string[]>();
  readonly #tallies = new Map<string, Tally>();
  #owners?: LiveView<Owner>;
  #pods?: LiveView<Pod>;
  /** One read or write at a time. Its pods wait meanwhile. */
  #work?: Promise<void>;
  #failure?: Finding;
  #undoneAt = 0;

  constructor(
    private readonly context: Context,
    private readonly survey: Survey,
    private readonly ref: WorkloadRef,
    drain: Drain,
  ) {
    this.#siblings = new Siblings(drain);
    this.#start(() => this.#watch());
  }

  async #watch(): Promise<void> {
    const { read } = this.context;
    const { namespace, name } = this.ref;
    const kind = builtInKindOf(this.ref);
    if (kind && kind !== "DaemonSet")
      this.#owners = await read.watch(
        kind,
        { namespace, fieldSelector: `metadata.name=${name}` },
        this.#look,
      );
    const selector = this.#owner?.spec?.selector;
    const labelSelector =
      selector &&
      formatSelector(
        kind === "ReplicationController" ? { matchLabels: selector as Record<string, string> } : selector,
      );
    this.#pods = await read.watch("Pod", { namespace, labelSelector }, this.#look);
  }

  get #owner(): Owner | undefined {
    return [...(this.#owners?.items.values() ?? [])][0];
  }

  readonly #look = (): void => {
    this.#observe();
    this.survey.ring();
  };

  #observe(): void {
    if (!this.#pods) return;
    const key = keyOf(this.ref);
    const pods = [...this.#pods.items.values()].filter((pod) =>
      [workloadOf(pod)].some((ref) => ref && keyOf(ref) === key),
    );
    const owner = this.#owner;
    const refusal = owner && conditionOf(owner as Deployment, "ReplicaFailure");
    const custom = this.#owners ? undefined : this.survey.workloads.find((one) => keyOf(one) === key);
    const sight = {
      pods,
      desired: owner ? (owner.spec?.replicas ?? 1) : (custom?.desired ?? 0),
      minReadySeconds: owner?.spec?.minReadySeconds ?? 0,
      failure: refusal?.status === "True" ? refusal.message : undefined,
    };
    this.#siblings.observe(sight, this.context.clock.now());
  }

  #start(work: () => Promise<void>): void {
    this.#work = work()
      .catch((error: unknown) => {
        if (!(error instanceof Stopped)) this.#failure = this.#failed(error);
      })
      .finally(() => {
        this.#work = undefined;
        this.#look();
      });
  }

  /** A fault on our side is no reason for downtime, so the pods stay. */
  #failed(error: unknown): Finding {
    const { kind, namespace, name } = this.ref;
    const message = `${titleOf(this.ref)} cannot be kept available: ${messageOf(error)}`;
    return finding(
      "error",
      hasStatus(error, 403) ? "Forbidden" : "SurgeDeclined",
      { kind, namespace, name },
      message,
      ["fix that; to give the workload up, ", { add: "accept", item: `Downtime:${namespace}/${name}` }],
    );
  }

  #talliesOf(pod: Pod): (Tally | undefined)[] {
    const budgets = this.survey.held.reader.budgetsOf(pod) ?? [];
    return budgets
      .map((budget) => ({ budget, sums: this.#tallies.get(this.#stampOf(budget)) }))
      .filter(({ budget, sums }) => this.#maySurge && (sums ?? mayNeverAllow(budget)))
      .map(({ sums }) => sums);
  }

  #stampOf({ metadata }: Tally["budget"]): string {
    return `${metadata.uid} ${metadata.generation} ${this.#owner?.spec?.replicas}`;
  }

  get #maySurge(): boolean {
    const isDeployment = builtInKindOf(this.ref) === "Deployment" && this.#owner !== undefined;
    return this.survey.policy.surge && isDeployment && !this.objection;
  }

  /** Undefined while something is yet to be read. */
  #needsOf(pod: Pod, asked: Asked): Needs | undefined {
    const tallies = this.#talliesOf(pod);
    const heldClaims = this.#heldClaims.get(pod.metadata.uid);
    if (!heldClaims || tallies.includes(undefined)) return undefined;
    const extraPod = tallies.some((sums) => sums && sums.expected <= sums.needed);
    return { ...asked, extraPod, heldClaims, maySurge: this.#maySurge };
  }

  async #readNeeds(pod: Pod): Promise<void> {
    const { context, survey } = this;
    const storage = await survey.costs.reader.storageOf(context, pod);
    const held = [...storage].flatMap(([name, { claim }]) => (!claim || attachesOnce(claim) ? name : []));
    this.#heldClaims.set(pod.metadata.uid, held);
    for (const budget of survey.held.reader.budgetsOf(pod) ?? [])
      if (this.#maySurge && mayNeverAllow(budget) && !this.#tallies.has(this.#stampOf(budget)))
        this.#tallies.set(this.#stampOf(budget), await readTally(context, budget, survey.optional));
  }

  async #surge(pod: Pod): Promise<void> {
    const { context } = this;
    const deployment = this.#owner as Deployment;
    const objection = await whyNoSurge(context, this.survey, pod, deployment);
    if (objection) return this.#decline(pod, objection);
    this.surged.set(pod.metadata.uid, pod);
    await update(context, "Pod", pod, (now) => (isActive(now) ? surgePatch(now, deployment) : undefined));
    const [{ namespace, name }, from] = [this.ref, replicasOf(deployment)];
    this.#noteOn(pod).surge = { namespace, name, from, to: from + 1 };
    await this.#pods?.refresh();
  }

  async #undoSurge(pod: Pod, obstacle: string): Promise<void> {
    [this.#failure] = await undoSurge(this.context, pod, pod.spec?.nodeName ?? "");
    this.surged.delete(pod.metadata.uid);
    delete this.#noteOn(pod).surge;
    this.#decline(pod, obstacle);
    await this.#pods?.refresh();
    this.#undoneAt = this.context.clock.now();
  }

  #decline(pod: Pod, reason: string): void {
    this.objection = reason;
    this.#noteOn(pod).declined = declined(this.ref, reason);
  }

  #noteOn({ metadata, spec }: Pod): Note {
    return memo(this.#notes, metadata.uid, () => ({ node: spec?.nodeName ?? "" }));
  }

  /** The last note of each kind stands for all of the workload's pods on the node. */
  notesOn(node: string): Omit<Note, "node"> {
    return Object.assign({}, ...[...this.#notes.values()].filter((note) => note.node === node)) as Note;
  }

  /** Undefined while that is not known. */
  turnOf({ metadata: { uid } }: Pod): Turn | undefined {
    const [pod, asked] = [this.#pods?.items.get(uid), this.#asked.get(uid)];
    if (!pod || !asked || this.#work || !this.#pods?.current || this.#owners?.current === false)
      return undefined;
    const needs = this.#needsOf(pod, asked);
    this.#observe();
    // A budget still counts the successor that the ReplicaSet is about to delete.
    const isSettling = this.context.clock.now() - this.#undoneAt < LANDING_MS && this.#siblings.hasSurplus;
    return needs && !isSettling ? this.#siblings.turnOf(pod, needs) : undefined;
  }

  get isUpElsewhere(): boolean {
    return Boolean(this.#pods?.current) && this.#siblings.isUpElsewhere;
  }

  awaitsSuccessor(pod: Pod): boolean {
    return !this.#failure && isHealthy(pod) && this.#awaiting.has(pod.metadata.uid);
  }

  /** What a ready pod waits for. It also begins what that needs. */
  holdOf(given: Pod, asked: Asked): Hold | undefined {
    if (this.#failure) return { why: "refused", findings: [this.#failure] };
    this.#asked.set(given.metadata.uid, asked);
    const pod = this.#pods?.items.get(given.metadata.uid) ?? given;
    if (isSurged(pod) && !this.objection) this.surged.set(pod.metadata.uid, pod);
    const turn = this.turnOf(pod);
    if (turn?.next === "go" || turn?.next === "queue") this.#awaiting.delete(pod.metadata.uid);
    else this.#awaiting.add(pod.metadata.uid);
    if (turn?.next === "go") return undefined;
    if (!this.#work) {
      if (!this.#needsOf(pod, asked)) this.#start(() => this.#readNeeds(pod));
      else if (turn?.next === "surge") this.#start(() => this.#surge(pod));
      else if (turn?.next === "undoSurge") this.#start(() => this.#undoSurge(pod, turn.obstacle));
    }
    const reason =
      turn && "reason" in turn
        ? turn.reason
        : `${titleOf(this.ref)} is being looked at, to keep it available`;
    const giveUp = { add: "accept", item: `Downtime:${patternFor(pod)}` };
    return {
      why: "waits",
      reason,
      remedy: ["fix that pod, or allow more time; to give the workload up, ", giveUp],
    };
  }

  /** Notes it where a pod goes although its unwritten budget is not met. */
  evicting(pod: Pod): void {
    const turn = this.turnOf(pod);
    if (turn?.next !== "go") return;
    if (turn.obstacle && this.#maySurge) this.#decline(pod, turn.obstacle);
    const isDown = turn.isLast && this.#asked.get(pod.metadata.uid)?.unwritten;
    const obstacle = turn.obstacle ?? this.objection;
    if (!obstacle || (!isDown && this.objection)) return;
    const state = turn.isLast
      ? "it was its workload's last available pod"
      : "its workload was short of a pod";
    const message = `it was evicted although ${state}, as waiting could not help: ${obstacle}`;
    this.#noteOn(pod).downtime = podFinding(
      "warning",
      "Downtime",
      pod,
      message,
      "fix that before the next drain",
    );
  }

  async idle(): Promise<void> {
    await this.#work;
  }

  close(): void {
    this.#owners?.close();
    this.#pods?.close();
  }
}
