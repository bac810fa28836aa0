import { hasLabels, isReady, keyOf, type Manifest } from "../sandbox/api.ts";
import { Informer } from "../sandbox/informer.ts";
import { labelsOf, type Fixtures } from "./fixtures.ts";
import { ALL_NAMESPACES } from "./objects.ts";

export interface Observations {
  /** The fewest ready pods that the workload had at any moment. */
  minReady(workload: Manifest): number;
  /** Each time that a ready pod was taken away and left a budget short of what it asked for at the start. */
  breaches: string[];
  /** Pods in the order in which their removal began. */
  removed: Manifest[];
  /** The most nodes that were cordoned or not Ready at once. */
  maxNodesOut: number;
  /** The set of nodes that were out, each time that it changed. */
  nodesOut: string[][];
}

/** Records every change to pods and nodes, to judge the product by other evidence than its own. */
export class Watcher {
  private readonly pods: Informer;
  private readonly nodes: Informer;
  private budgets: Manifest[] = [];
  private readonly readiness: { pod: Manifest; change: number }[] = [];
  private initial = 0;
  private readonly breaches: string[] = [];
  private readonly removed: Manifest[] = [];
  private readonly nodesOut: string[][] = [];

  static async start(cluster: Fixtures): Promise<Watcher> {
    const namespace = cluster.shared ? cluster.namespace : ALL_NAMESPACES;
    const watcher = new Watcher(cluster, namespace);
    watcher.budgets = await cluster.list("PodDisruptionBudget", { namespace });
    await watcher.pods.start((now, before) => watcher.podChanged(now, before));
    watcher.initial = watcher.readiness.length;
    await watcher.nodes.start(() => watcher.nodeChanged());
    return watcher;
  }

  private constructor(cluster: Fixtures, namespace: string) {
    this.pods = new Informer(cluster.api, cluster.collectionPath("Pod", namespace));
    this.nodes = new Informer(
      cluster.api,
      `/api/v1/nodes?labelSelector=${encodeURIComponent(cluster.nodeSelector)}`,
    );
  }

  /** All that has happened up to now. */
  async seen(): Promise<Observations> {
    await Promise.all([this.pods.catchUp(), this.nodes.catchUp()]);
    return {
      minReady: (workload) => this.minReady(workload),
      breaches: [...this.breaches],
      removed: [...this.removed],
      maxNodesOut: Math.max(0, ...this.nodesOut.map((nodes) => nodes.length)),
      nodesOut: [...this.nodesOut],
    };
  }

  stop(): void {
    this.pods.stop();
    this.nodes.stop();
  }

  private minReady(workload: Manifest): number {
    const counts = [0];
    for (const { pod, change } of this.readiness)
      counts.push(counts.at(-1)! + (covers(workload, pod) ? change : 0));
    return Math.min(...counts.slice(this.initial));
  }

  private podChanged(now: Manifest | undefined, before: Manifest | undefined): void {
    const change = Number(Boolean(now && isReady(now))) - Number(Boolean(before && isReady(before)));
    if (change !== 0) this.readiness.push({ pod: (now ?? before)!, change });
    if (!before || before.metadata.deletionTimestamp || (now && !now.metadata.deletionTimestamp)) return;
    this.removed.push(before);
    if (change === 0) return;
    for (const budget of this.budgets.filter((candidate) => covers(candidate, before))) {
      const ready = this.pods.items().filter((pod) => covers(budget, pod) && isReady(pod)).length;
      const needed = budget.status.desiredHealthy;
      if (ready < needed)
        this.breaches.push(`${keyOf(budget)} had ${ready} of ${needed} after ${keyOf(before)}`);
    }
  }

  private nodeChanged(): void {
    const isOut = (node: Manifest): boolean => node.spec.unschedulable || !isReady(node);
    const out = this.nodes.items().filter(isOut).map(keyOf).sort();
    if (out.join() !== (this.nodesOut.at(-1) ?? []).join()) this.nodesOut.push(out);
  }
}

const covers = (owner: Manifest, pod: Manifest): boolean =>
  owner.metadata.namespace === pod.metadata.namespace && hasLabels(pod, labelsOf(owner));
