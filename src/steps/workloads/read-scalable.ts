import type { Pod } from "../../core/kube/objects.ts";
import { isHealthy, workloadOf, type WorkloadRef } from "../../core/kube/pods.ts";
import { keyOf, type WorkloadState } from "../../core/workloads/state.ts";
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

/** Reads custom owners through their scale subresource. Each API group is looked up once. */
export class ScaleReader {
  readonly #groups = new Map<string, Promise<Discovery | undefined>>();

  /** Undefined for an owner that is deleted or cannot be scaled. A scale has no ready count: pods give it. */
  async read(context: Context, ref: WorkloadRef): Promise<Scalable | undefined> {
    const { apiVersion, kind, namespace, name } = ref;
    const path = await this.scalePath(context, ref);
    const scale = path && (await context.read.fetch<Scale>(path));
    if (!scale) return undefined;
    const labelSelector = scale.status?.selector || undefined;
    const isOwn = (pod: Pod): boolean => {
      const owner = workloadOf(pod);
      return owner ? keyOf(owner) === keyOf(ref) : false;
    };
    const pods = await context.read.list("Pod", { namespace, labelSelector }, (pod) =>
      labelSelector || isOwn(pod) ? pod : undefined,
    );
    const [desired, ready] = [scale.spec?.replicas ?? 0, pods.filter(isHealthy).length];
    return { state: { apiVersion, kind, namespace, name, desired, ready }, pods };
  }

  /** Undefined where the kind has no scale subresource. */
  async scalePath({ read }: Context, ref: WorkloadRef): Promise<string[] | undefined> {
    const { apiVersion, kind, namespace, name } = ref;
    const group = [apiVersion.includes("/") ? "apis" : "api", ...apiVersion.split("/")];
    if (!this.#groups.has(apiVersion)) {
      const discovery = read.fetch<Discovery>(group);
      this.#groups.set(apiVersion, discovery);
      discovery.catch(() => this.#groups.delete(apiVersion));
    }
    const all = (await this.#groups.get(apiVersion))?.resources ?? [];
    const resource = all.find((one) => one.kind === kind && !one.name.includes("/"));
    if (!resource || !all.some((one) => one.name === `${resource.name}/scale`)) return undefined;
    return [
      ...group,
      ...(resource.namespaced ? ["namespaces", namespace] : []),
      resource.name,
      name,
      "scale",
    ];
  }
}
