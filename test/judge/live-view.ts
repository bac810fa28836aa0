import { setTimeout as sleep } from "node:timers/promises";
import { isReady, type Manifest } from "../sandbox/api.ts";
import { Informer } from "../sandbox/informer.ts";
import type { Cluster } from "../support/cluster.ts";

const LOOK_MS = 500;
/** Well over the longest that the scheduler, a stand-in or a step waits before it tries again. */
const STILL_LOOKS = 24;
/**
 * A Job replaces an evicted pod after 10 s, then 20 s, then 40 s. So may a controller that a quota has refused. And a
 * drain gives a minute to a young pod that is not ready.
 */
const PATIENT_LOOKS = 130;

/** The name under which the judge counts a pod. */
export const workloadOf = ({ metadata: { labels } }: Manifest): string =>
  labels.app ?? labels["cnpg.io/cluster"] ?? labels["longhorn.io/component"];

/** The scheduler's message on a pending pod counts all nodes of the sandbox, so it changes with other clusters. */
const gistOf = (object: Manifest | undefined): string | undefined =>
  JSON.stringify(object, (key, value) =>
    ["message", "resourceVersion", "managedFields"].includes(key) ? undefined : value,
  );

function stateOf(pod: Manifest | undefined): string {
  if (!pod) return "is gone";
  if (!pod.spec.nodeName) return "is pending";
  const state = pod.metadata.deletionTimestamp ? "stops" : isReady(pod) ? "is ready" : "is not ready";
  return `${state} on ${pod.spec.nodeName}`;
}

/** A cluster's pods and budgets, as a watch of the judge's own shows them. */
export class LiveView {
  private readonly cluster: Cluster;
  private readonly podWatch: Informer;
  private readonly budgetWatch: Informer;
  private changes = 0;
  /** Where and when each pod came and went. */
  readonly history: string[] = [];

  static async start(cluster: Cluster): Promise<LiveView> {
    const view = new LiveView(cluster);
    for (const watch of [view.podWatch, view.budgetWatch]) {
      await watch.start((now, before) => {
        view.changes += Number(gistOf(now) !== gistOf(before));
        if (watch === view.podWatch && stateOf(now) !== stateOf(before))
          view.history.push(`${new Date().toISOString()} ${(now ?? before)!.metadata.name} ${stateOf(now)}`);
      });
      cluster.onClose(() => watch.stop());
    }
    return view;
  }

  private constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.podWatch = new Informer(cluster.api, cluster.collectionPath("Pod"));
    this.budgetWatch = new Informer(cluster.api, cluster.collectionPath("PodDisruptionBudget"));
  }

  pods(): Manifest[] {
    return this.podWatch.items();
  }

  /**
   * How many ready pods each workload has. Nothing promises that a Job runs again, and Longhorn starts no instance
   * manager on a node that stays cordoned.
   */
  readyCounts(cordoned: string[]): Map<string, number> {
    const counts = new Map<string, number>();
    for (const pod of this.pods().filter(isReady)) {
      const name = workloadOf(pod);
      if (name === "job" || (name === "instance-manager" && cordoned.includes(pod.spec.nodeName))) continue;
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    return counts;
  }

  /** Waits until the controllers have caught up, so that two readers in a row see the same cluster. */
  async rest(): Promise<void> {
    await this.quietFor(2, () => false);
  }

  /** Resolves once nothing has changed for long enough to call a roll stuck, or once `isOver`. */
  async standstill(isOver: () => boolean): Promise<void> {
    await this.quietFor(STILL_LOOKS, isOver);
    if (!isOver() && (await this.mayYetMove())) await this.quietFor(PATIENT_LOOKS - STILL_LOOKS, isOver);
  }

  /** Looks are counted, not seconds, so that a starved machine does not pass for a quiet cluster. */
  private async quietFor(looks: number, isOver: () => boolean): Promise<void> {
    for (let [quiet, seen] = [0, this.changes]; quiet < looks && !isOver(); seen = this.changes) {
      await sleep(LOOK_MS);
      quiet = seen === this.changes && !this.isBusy() ? quiet + 1 : 0;
    }
  }

  private isBusy(): boolean {
    const isMoving = ({ metadata, spec, status }: Manifest): boolean =>
      metadata.deletionTimestamp ||
      (spec.nodeName &&
        status.phase === "Pending" &&
        status.containerStatuses?.[0].state.waiting?.reason !== "ImagePullBackOff");
    const countsAnEviction = ({ status }: Manifest): boolean =>
      Object.keys(status.disruptedPods ?? {}).length > 0 && status.conditions?.[0]?.reason !== "SyncFailed";
    return this.pods().some(isMoving) || this.budgetWatch.items().some(countsAnEviction);
  }

  private async mayYetMove(): Promise<boolean> {
    const [jobs, quotas, ...sets] = await Promise.all(
      ["Job", "ResourceQuota", "ReplicaSet", "StatefulSet"].map((kind) => this.cluster.list(kind)),
    );
    return (
      this.pods().some((pod) => pod.status.phase === "Running" && !isReady(pod)) ||
      jobs!.some(({ status }) => !status.active && !status.conditions?.length) ||
      (quotas!.length > 0 && sets.flat().some(({ spec, status }) => status.replicas < spec.replicas))
    );
  }
}
