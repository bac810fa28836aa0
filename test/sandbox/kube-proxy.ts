import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import type { Api, Manifest } from "./api.ts";
import { Informer } from "./informer.ts";
import type { Kubelet } from "./kubelet/kubelet.ts";
import { loopbackOf } from "./kubelet/pod-process.ts";

/** Where kube-proxy tells a load balancer that its node is up. */
export const NODE_HEALTH_PORT = 10256;

export const addressOf = (node: Manifest): string =>
  node.status.addresses.find(({ type }: Manifest) => type === "InternalIP").address;

const ignore = (): undefined => undefined;

/**
 * Stands in for kube-proxy. On each node's loopback address it serves the node ports and health checks of one
 * namespace's Services, by the real EndpointSlices. It goes down with its node.
 */
export class KubeProxy {
  private readonly api: Api;
  private readonly kubelet: Kubelet;
  /** By namespace. */
  private readonly slices = new Map<string, Informer>();
  private turn = 0;
  /** What each node has open. */
  private readonly open = new Map<string, Set<Server | Socket>>();

  constructor(api: Api, kubelet: Kubelet) {
    this.api = api;
    this.kubelet = kubelet;
  }

  /** Serves the Services that the namespace has now. */
  async start(namespace: string, nodes: Manifest[]): Promise<void> {
    const slices = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
    this.slices.set(namespace, await new Informer(this.api, slices).start(ignore));
    const { items: services } = await this.api.get(`/api/v1/namespaces/${namespace}/services`);
    for (const node of nodes) {
      const { name } = node.metadata;
      const on = () => this.listen(node, services);
      this.kubelet.followPower(name, { on, off: async () => this.close(name) });
      on();
    }
  }

  stop(namespace: string, nodeNames: string[]): void {
    this.slices.get(namespace)?.stop();
    for (const name of nodeNames) {
      this.kubelet.followPower(name, undefined);
      this.close(name);
    }
  }

  private listen(node: Manifest, services: Manifest[]): void {
    const { name } = node.metadata;
    const open = new Set<Server | Socket>();
    this.open.set(name, open);
    const serve = (port: number, server: Server): void => {
      server.on("connection", (socket) => open.add(socket.on("close", () => open.delete(socket))));
      open.add(server.on("error", ignore).listen(port, addressOf(node)));
    };
    const health = (isWell: () => boolean) =>
      createHttpServer((_, response) => response.writeHead(isWell() ? 200 : 503).end());

    serve(
      NODE_HEALTH_PORT,
      health(() => true),
    );
    for (const service of services) {
      const { ports, healthCheckNodePort } = service.spec;
      const hasReadyPod = () => this.endpoints(service, name).some(({ conditions }) => conditions.ready);
      const forward = (socket: Socket) => this.forward(socket, service, name);
      if (ports[0].nodePort) serve(ports[0].nodePort, createServer({ allowHalfOpen: true }, forward));
      if (healthCheckNodePort) serve(healthCheckNodePort, health(hasReadyPod));
    }
  }

  private close(node: string): void {
    for (const one of this.open.get(node) ?? []) void ("destroy" in one ? one.destroy() : one.close());
    this.open.delete(node);
  }

  /** As kube-proxy does, it falls back on pods that are shutting down when none is ready. */
  private forward(client: Socket, service: Manifest, node: string): void {
    const endpoints = this.endpoints(service, node);
    const ready = endpoints.filter(({ conditions }) => conditions.ready);
    const choices = ready.length > 0 ? ready : endpoints.filter(({ conditions }) => conditions.serving);
    const chosen = choices[this.turn++ % choices.length];
    if (!chosen) return void client.resetAndDestroy();
    const host = loopbackOf(chosen.addresses[0]);
    const pod = connect({ host, port: service.spec.ports[0].targetPort, allowHalfOpen: true });
    pipeline(client, pod, client, ignore);
  }

  private endpoints({ metadata, spec }: Manifest, node: string): Manifest[] {
    return this.slices
      .get(metadata.namespace)!
      .items()
      .filter((slice) => slice.metadata.labels["kubernetes.io/service-name"] === metadata.name)
      .flatMap((slice) => slice.endpoints ?? [])
      .filter(({ nodeName }) => spec.externalTrafficPolicy !== "Local" || nodeName === node);
  }
}
