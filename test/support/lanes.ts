import { ignoring, type Manifest } from "../sandbox/api.ts";
import type { Cluster } from "./cluster.ts";
import type { FaultProxy, ProxyOptions } from "./proxy.ts";

const COLLECTION = /^(\/api\/v1|\/apis\/[^/]+\/[^/]+)\/([^/]+)$/;
const BY_LABEL = ["nodes", "persistentvolumes"];
const namespaced = new Map<string, boolean>();

async function isNamespaced(cluster: Cluster, version: string, plural: string): Promise<boolean> {
  if (!namespaced.has(`${version}/${plural}`)) {
    const discovery = await cluster.api.get(version).catch(ignoring(404));
    for (const resource of (discovery?.resources ?? []) as Manifest[])
      namespaced.set(`${version}/${resource.name}`, resource.namespaced);
  }
  return namespaced.get(`${version}/${plural}`) ?? false;
}

/**
 * A proxy through which a shared cluster seems to be alone in the sandbox, so that whole rolls can run side by
 * side. A list or a watch gives only its namespace, and the nodes and volumes that have the labels `cluster.lane`.
 */
export async function laneProxy(cluster: Cluster, options?: ProxyOptions): Promise<FaultProxy> {
  const proxy = await cluster.proxy(options);
  proxy.intercept(async (request) => {
    const [, version, plural] = COLLECTION.exec(request.path) ?? [];
    if (request.method !== "GET" || !version || !plural) return undefined;
    const { query } = request;
    if (BY_LABEL.includes(plural))
      query.set("labelSelector", [query.get("labelSelector"), cluster.nodeSelector].filter(Boolean).join());
    else if (await isNamespaced(cluster, version, plural))
      request.path = `${version}/namespaces/${cluster.namespace}/${plural}`;
    return undefined;
  });
  return proxy;
}

/** Does `work` for `count` numbers that start at `from`, `lanes` of them at once. */
export async function inLanes<T>(
  { from, count, lanes }: { from: number; count: number; lanes: number },
  work: (number: number) => Promise<T>,
): Promise<T[]> {
  const waiting = Array.from({ length: count }, (_, index) => from + index).values();
  const results: T[] = [];
  const lane = async (): Promise<void> => {
    for (const number of waiting) results.push(await work(number));
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return results;
}
