import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, type Manifest } from "../../sandbox/api.ts";
import { Informer } from "../../sandbox/informer.ts";
import type { Cluster } from "../cluster.ts";

const PASS_MS = 100;
/** A write that raced with another, or that admission refused. The next pass tries again. */
const PASSING = [403, 404, 409];

export const ownedBy = ({ apiVersion, kind, metadata }: Manifest): Manifest[] => [
  { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true },
];

/** What an operator is built on: live copies of what it watches, and a pass that runs until the test ends. */
export class Controller {
  private readonly cluster: Cluster;
  private readonly namespace: string;
  private readonly pods: Informer;
  private readonly nodes: Informer;
  private readonly budgets: Informer;
  private readonly written = new Map<string, string>();

  constructor(cluster: Cluster, namespace: string) {
    const { api, nodeSelector } = cluster;
    this.cluster = cluster;
    this.namespace = namespace;
    this.pods = new Informer(api, cluster.collectionPath("Pod", namespace));
    this.budgets = new Informer(api, cluster.collectionPath("PodDisruptionBudget", namespace));
    this.nodes = new Informer(api, `/api/v1/nodes?labelSelector=${encodeURIComponent(nodeSelector)}`);
  }

  async run(pass: () => Promise<unknown>): Promise<void> {
    const informers = [this.pods, this.nodes, this.budgets];
    await Promise.all(informers.map((informer) => informer.start(() => undefined)));
    const stop = new AbortController();
    const passes = (async () => {
      do {
        await pass().catch((error: unknown) => {
          if (!(error instanceof ApiError && PASSING.includes(error.status))) throw error;
        });
      } while (await sleep(PASS_MS, true, { signal: stop.signal }).catch(() => false));
    })();
    // The test fails with it when it closes.
    passes.catch(() => undefined);
    this.cluster.onClose(async () => {
      stop.abort();
      for (const informer of informers) informer.stop();
      await passes;
    });
  }

  allPods(): Manifest[] {
    return this.pods.items();
  }

  pod(name: string): Manifest | undefined {
    return this.pods.objects.get(`${this.namespace}/${name}`);
  }

  hasBudget(name: string): boolean {
    return this.budgets.objects.has(`${this.namespace}/${name}`);
  }

  isCordoned(node: string): boolean {
    return this.nodes.objects.get(node)?.spec.unschedulable === true;
  }

  /** Patches the object, unless that is the patch that it got last. */
  async keep(object: Manifest, patch: Manifest): Promise<void> {
    const text = JSON.stringify(patch);
    if (this.written.get(object.metadata.uid) === text) return;
    await this.cluster.patch(object, patch);
    this.written.set(object.metadata.uid, text);
  }
}
