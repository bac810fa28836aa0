import { hasStatus } from "../../core/errors.ts";
import type { Pod } from "../../core/kube/objects.ts";
import { isHealthy, workloadOf, type WorkloadRef } from "../../core/kube/pods.ts";
import { keyOf, type WorkloadState } from "../../core/workloads/state.ts";
import {
  hasEnded,
  homeOf,
  keepsRunning,
  replacesPods,
  stateFromPods,
  type UnscaledOwner,
} from "../../core/workloads/unscaled.ts";
import type { Context } from "../../ports.ts";

interface Discovery {
  resources?: { name: string; kind: string; namespaced: boolean }[];
}

interface Scale {
  spec?: { replicas?: number };
  status?: { selector?: string };
}

export interface Scalable {
  state: WorkloadState;
  pods: Pod[];
}

/** Reads custom owners: through their scale subresource, or else by their pods. Each API group is looked up once. */
export class ScaleReader {
  readonly #groups = new Map<string, Promise<Discovery | undefined>>();
  /** Lists of a namespace's pods that are under way, which its owners share. */
  readonly #listing = new Map<string, Promise<Pod[]>>();

  /** With `onlyScaled`, an owner without a scale subresource is left out. */
  constructor(private readonly onlyScaled = false) {}

  /**
   * Undefined for an owner that is deleted, or that has no pod to wait for. A scale has no ready count: pods
   * give it. `ref.ready` is how many were ready before.
   */
  async read(context: Context, ref: WorkloadRef & { ready?: number }): Promise<Scalable | undefined> {
    const { apiVersion, kind, namespace, name } = ref;
    const { path, hasScale } = await this.#find(context, ref);
    if (!path || !hasScale) return this.onlyScaled ? undefined : this.#readUnscaled(context, ref, path);
    const scale = await context.read.fetch<Scale>([...path, "scale"]);
    if (!scale) return undefined;
    const labelSelector = scale.status?.selector;
    const pods = labelSelector
      ? await context.read.list("Pod", { namespace, labelSelector })
      : await this.#podsOf(context, ref);
    const [desired, ready] = [scale.spec?.replicas ?? 0, pods.filter(isHealthy).length];
    return { state: { apiVersion, kind, namespace, name, desired, ready }, pods };
  }

  /** `path` is undefined for a kind that is not served: nothing makes new pods for that. */
  async #readUnscaled(
    context: Context,
    ref: WorkloadRef & { ready?: number },
    path: string[] | undefined,
  ): Promise<Scalable | undefined> {
    const all = await this.#podsOf(context, ref);
    if (!replacesPods(ref, all)) return undefined;
    const pods = all.filter(keepsRunning);
    const { ready: before = 0 } = ref;
    const isOwed = path && pods.filter(isHealthy).length < before && (await owesPods(context, path));
    const state = stateFromPods(ref, pods, isOwed ? before : 0);
    return state && { state, pods };
  }

  async #podsOf({ read }: Context, ref: WorkloadRef): Promise<Pod[]> {
    const { namespace } = ref;
    const listing =
      this.#listing.get(namespace) ??
      read.list("Pod", { namespace }).finally(() => this.#listing.delete(namespace));
    this.#listing.set(namespace, listing);
    return (await listing).filter((pod) =>
      [workloadOf(pod)].some((owner) => owner && keyOf(owner) === keyOf(ref)),
    );
  }

  async #find({ read }: Context, ref: WorkloadRef): Promise<{ path?: string[]; hasScale: boolean }> {
    const { apiVersion, kind, namespace, name } = ref;
    const group = [apiVersion.includes("/") ? "apis" : "api", ...apiVersion.split("/")];
    if (!this.#groups.has(apiVersion)) {
      const discovery = read.fetch<Discovery>(group);
      this.#groups.set(apiVersion, discovery);
      discovery.catch(() => this.#groups.delete(apiVersion));
    }
    const all = (await this.#groups.get(apiVersion))?.resources ?? [];
    const resource = all.find((one) => one.kind === kind && !one.name.includes("/"));
    return {
      path: resource && [
        ...group,
        ...(resource.namespaced ? ["namespaces", namespace] : []),
        resource.name,
        name,
      ],
      hasScale: all.some((one) => resource && one.name === `${resource.name}/scale`),
    };
  }
}

/** Not if the owner is gone or has ended, nor while its one node is cordoned. One that may not be read does. */
async function owesPods({ read }: Context, path: string[]): Promise<boolean> {
  try {
    const owner = await read.fetch<UnscaledOwner>(path);
    if (!owner || hasEnded(owner)) return false;
    const home = homeOf(owner);
    return !home || !(await read.get("Node", { name: home }))?.spec?.unschedulable;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return true;
  }
}
