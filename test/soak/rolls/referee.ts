import { isDeepStrictEqual } from "node:util";
import { isReady, type Manifest } from "../../sandbox/api.ts";
import { Informer } from "../../sandbox/informer.ts";
import { waitFor } from "../../sandbox/wait.ts";
import type { Cluster } from "../../support/cluster.ts";
import type { Watcher } from "../../support/watcher.ts";
import { processesOf } from "./processes.ts";
import type { Scene } from "./scene.ts";
import type { TaskStart } from "./user-tasks.ts";

export const ROLL_COUNTERS = [
  "tasks on a node that was not empty and cordoned",
  "tasks of a run that did not hold the lock",
  "tasks at once on a host",
  "tasks on a node that was done",
  "nodes out beyond the limit",
  "broken budgets",
  "false successes",
  "lifted admin cordons",
  "locks left behind",
  "processes left behind",
  "marks left behind",
  "pauses, skips or windows not honoured",
  "unfinished reruns",
] as const;

type Counter = (typeof ROLL_COUNTERS)[number];

const RECORD = "slipway.k8s/upgrade";
const A_MINUTE = { timeoutMs: 60_000 };
const nameOf = (object: Manifest): string => object.metadata.name;

function marksOn({ metadata, spec }: Manifest): Manifest {
  const { [RECORD]: record, ...annotations } = metadata.annotations;
  const taints = (spec.taints ?? []).filter(({ key }: Manifest) => !key.startsWith("node.kubernetes.io/"));
  const isUnfinished = record && JSON.parse(record).phase !== "done";
  return { labels: metadata.labels, annotations, taints, ...(isUnfinished && { record }) };
}

/** Judges a roll by the API server and by the log of the user's tasks: never by what slipway says. */
export class Referee {
  readonly violations = Object.fromEntries(
    ROLL_COUNTERS.map((counter) => [counter, [] as string[]]),
  ) as Record<Counter, string[]>;
  /** What the soak has done, and the roll must reckon with. */
  readonly patched = new Set<string>();
  readonly done = new Set<string>();
  readonly skipped = new Set<string>();
  readonly cordonedByAdmin = new Set<string>();
  /** Runs that may start no task: one that met a live run's lock, and one whose lock was taken. */
  readonly lockless = new Set<number>();
  /** Why no wave may start now, if so. */
  hold?: string;
  limit: number;
  private readonly cluster: Cluster;
  private readonly scene: Scene;
  private readonly watcher: Watcher;
  private readonly nodes: Informer;
  private readonly marksBefore = new Map<string, Manifest>();

  static async start(cluster: Cluster, scene: Scene): Promise<Referee> {
    const referee = new Referee(cluster, scene, await cluster.watch());
    await referee.nodes.start((now, before) => {
      if (now && !before) referee.marksBefore.set(nameOf(now), marksOn(now));
      const isDone = (node?: Manifest) => node?.metadata.annotations[RECORD]?.includes('"phase":"done"');
      if (now && isDone(now) && !isDone(before)) referee.done.add(nameOf(now));
      if (now?.spec.unschedulable && !before?.spec.unschedulable) referee.sawCordon(nameOf(now));
      if (
        now &&
        before?.spec.unschedulable &&
        !now.spec.unschedulable &&
        referee.cordonedByAdmin.has(nameOf(now))
      )
        referee.count("lifted admin cordons", nameOf(now));
    });
    cluster.onClose(() => referee.nodes.stop());
    return referee;
  }

  private constructor(cluster: Cluster, scene: Scene, watcher: Watcher) {
    this.cluster = cluster;
    this.scene = scene;
    this.limit = scene.limit;
    this.watcher = watcher;
    const selector = encodeURIComponent(cluster.nodeSelector);
    this.nodes = new Informer(cluster.api, `/api/v1/nodes?labelSelector=${selector}`);
  }

  count(counter: Counter, detail: string): void {
    this.violations[counter].push(detail);
  }

  async sawTask({ task, node, run }: TaskStart): Promise<void> {
    const what = `${task} on ${node} in run ${run}`;
    if (this.lockless.has(run)) this.count("tasks of a run that did not hold the lock", what);
    if (this.done.has(node)) this.count("tasks on a node that was done", what);
    if (this.skipped.has(node))
      this.count("pauses, skips or windows not honoured", `${what}, though skipped`);
    const [isCordoned, pods] = await Promise.all([this.cluster.isCordoned(node), this.cluster.podsOn(node)]);
    const left = pods.filter(({ metadata }) => metadata.ownerReferences?.[0].kind !== "DaemonSet");
    if (isCordoned && left.length === 0) return;
    const state = `${isCordoned ? "" : "not "}cordoned, with the pods [${left.map(nameOf).join(", ")}]`;
    this.count("tasks on a node that was not empty and cordoned", `${what}: ${state}`);
  }

  /** What is still to do for the roll to be over. */
  async undone(): Promise<string[]> {
    await this.nodes.catchUp();
    return this.scene.nodes.flatMap((name) => {
      const node = this.nodes.objects.get(name)!;
      if (this.skipped.has(name)) return [];
      return [
        ...(this.patched.has(name) ? [] : [`${name} is not patched`]),
        ...(node.spec.unschedulable && !this.cordonedByAdmin.has(name) ? [`${name} is cordoned`] : []),
        ...(isReady(node) ? [] : [`${name} is not Ready`]),
      ];
    });
  }

  /** A run may end with status 0 only if the roll is over, or if it is held and has left no node out. */
  async sawEnd(run: number, status: number | null): Promise<void> {
    const undone = await this.undone();
    const wrong = this.hold ? undone.filter((what) => !what.endsWith("not patched")) : undone;
    if (status === 0 && wrong.length > 0) this.count("false successes", `run ${run}: ${wrong.join(", ")}`);
  }

  async awaitFreeLock(run: number): Promise<void> {
    const isHeld = ({ spec }: Manifest): boolean =>
      spec.holderIdentity && Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 > Date.now();
    await waitFor("the lock", async () => !(await this.cluster.list("Lease")).some(isHeld), A_MINUTE).catch(
      () => this.count("locks left behind", `still held a minute after run ${run}`),
    );
  }

  /** A finished roll leaves its record, a Lease with no holder, and `done` on each node. Nothing else. */
  async sawRollEnd(): Promise<void> {
    const { cluster } = this;
    await waitFor("processes to end", () => processesOf(cluster.id).length === 0, A_MINUTE).catch(() => {
      for (const { command } of processesOf(cluster.id)) this.count("processes left behind", command);
    });
    for (const { spec } of await cluster.list("Lease"))
      if (spec.holderIdentity) this.count("locks left behind", `held by ${spec.holderIdentity}`);
    for (const breach of (await this.watcher.seen()).breaches) this.count("broken budgets", breach);
    await this.nodes.catchUp();
    for (const node of this.nodes.items()) {
      const [before, after] = [this.marksBefore.get(nameOf(node))!, marksOn(node)];
      // A skipped node that is half upgraded stays out, with the record that says so, but it is not steered from.
      const isKept = this.skipped.has(nameOf(node)) && node.spec.unschedulable;
      if (!isDeepStrictEqual(isKept ? after.taints : after, isKept ? before.taints : before))
        this.count("marks left behind", `${nameOf(node)}: ${JSON.stringify(after)}`);
    }
    for (const before of this.scene.deployments) {
      const { spec, metadata } = await cluster.get(before);
      const keys = Object.keys({ ...metadata.labels, ...metadata.annotations });
      const marks = keys.filter((key) => key.startsWith("slipway"));
      if (!isDeepStrictEqual(spec, before.spec) || marks.length > 0)
        this.count("marks left behind", `${metadata.name}: ${spec.replicas} replicas, ${marks.join()}`);
    }
  }

  private sawCordon(name: string): void {
    if (this.cordonedByAdmin.has(name)) return;
    if (this.hold) this.count("pauses, skips or windows not honoured", `${name} was cordoned ${this.hold}`);
    const isOut = (node: Manifest): boolean => node.spec.unschedulable || !isReady(node);
    const out = this.nodes.items().filter(isOut).map(nameOf);
    const counted = out.filter((node) => !this.skipped.has(node));
    if (counted.length > this.limit) this.count("nodes out beyond the limit", counted.join(", "));
  }
}
