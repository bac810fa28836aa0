import type { Manifest } from "../../sandbox/api.ts";
import { Informer } from "../../sandbox/informer.ts";
import { addressOf, NODE_HEALTH_PORT } from "../../sandbox/kube-proxy.ts";
import { freePorts } from "../../sandbox/processes.ts";
import { kubeProxy } from "../../sandbox/sandbox.ts";
import { waitFor } from "../../sandbox/wait.ts";
import type { Cluster } from "../cluster.ts";
import { startHaproxy, type Haproxy } from "../haproxy.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

/** How long the balancer's controller takes to honour a change of the label. */
export const CONTROLLER_DELAY_MS = 2000;

export interface Balancer extends Haproxy {
  /** By the name of the Service. */
  urls: Record<string, string>;
}

function sectionOf({ metadata, spec }: Manifest, port: number, nodes: Manifest[]): string {
  return [
    `listen ${metadata.name}`,
    `bind 127.0.0.1:${port}`,
    "option httpchk GET /healthz",
    `default-server check port ${spec.healthCheckNodePort ?? NODE_HEALTH_PORT} inter 500ms rise 2 fall 2`,
    ...nodes.map((node) => `server ${node.metadata.name} ${addressOf(node)}:${spec.ports[0].nodePort}`),
  ].join("\n  ");
}

/** Starts kube-proxy's stand-in on every node, and HAProxy in front of these Services' node ports. */
export async function startBalancer(cluster: Cluster, services: Manifest[]): Promise<Balancer> {
  const nodes = await cluster.list("Node", { labels: cluster.lane });
  await kubeProxy.start(cluster.namespace, nodes);
  cluster.onClose(() => kubeProxy.stop(cluster.namespace, cluster.nodeNames));
  const ports = await freePorts(services.length);
  const sections = services.map((service, index) => sectionOf(service, ports[index]!, nodes));
  const haproxy = await startHaproxy(cluster, sections);

  // HAProxy takes every server to be up until its first check.
  const serving = async (service: Manifest): Promise<string[]> =>
    service.spec.healthCheckNodePort
      ? (await cluster.list("Pod", { labels: service.spec.selector })).map(({ spec }) => spec.nodeName)
      : cluster.nodeNames;
  for (const service of services) {
    const up = await serving(service);
    await waitFor(`the health checks of ${service.metadata.name}`, async () => {
      const states = await haproxy.states();
      return cluster.nodeNames.every(
        (node) => states[`${service.metadata.name}/${node}`] === (up.includes(node) ? "UP" : "DOWN"),
      );
    });
  }
  const urls = services.map(({ metadata }, index) => [metadata.name, `http://127.0.0.1:${ports[index]}`]);
  return { ...haproxy, urls: Object.fromEntries(urls) };
}

/** Stands in for a cloud's controller: a node with the label gets no new connections, after a delay. */
export async function followExclusions(cluster: Cluster, balancer: Balancer): Promise<void> {
  const isExcluded = (node?: Manifest): boolean => EXCLUDED in (node?.metadata.labels ?? {});
  const path = `/api/v1/nodes?labelSelector=${encodeURIComponent(cluster.nodeSelector)}`;
  const nodes = await new Informer(cluster.api, path).start((now, before) => {
    if (!now || isExcluded(now) === isExcluded(before)) return;
    const state = isExcluded(now) ? "drain" : "ready";
    const commands = Object.keys(balancer.urls).map(
      (service) => `set server ${service}/${now.metadata.name} state ${state}`,
    );
    // It fails only once HAProxy has been stopped.
    setTimeout(() => balancer.ask(commands.join(";")).catch(() => undefined), CONTROLLER_DELAY_MS);
  });
  cluster.onClose(() => nodes.stop());
}
