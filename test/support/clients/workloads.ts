import { join } from "node:path";
import type { Manifest } from "../../sandbox/api.ts";
import { freePorts } from "../../sandbox/processes.ts";
import { which } from "../../sandbox/programs.ts";
import { waitFor } from "../../sandbox/wait.ts";
import type { Cluster } from "../cluster.ts";
import { ROOT, temporaryFolder } from "../process.ts";

/** What pulling an image and starting a container take, before the process begins. */
const START_MS = 2000;
/** How long an HTTP service goes on serving after SIGTERM. */
const LINGER_MS = 1000;

const running = (command: string[], port: number, path: string) => ({
  runs: true,
  startMs: START_MS,
  wait: false,
  podSpec: {
    containers: [
      { name: "app", image: "registry.example/app:1", command, readinessProbe: { httpGet: { port, path } } },
    ],
  },
});

/** A Deployment of real HTTP servers, and its Service. Its pods are not awaited. */
export async function httpService(cluster: Cluster, name: string, replicas: number, spec: Manifest = {}) {
  const [port] = (await freePorts(1)) as [number];
  const server = join(ROOT, "test/support/clients/server.mjs");
  const command = [process.execPath, server, String(port), String(LINGER_MS)];
  const deployment = await cluster.deployment({ name, replicas, ...running(command, port, "/") });
  const service = await cluster.create({
    kind: "Service",
    metadata: { name },
    spec: { type: "LoadBalancer", selector: { app: name }, ports: [{ port: 80, targetPort: port }], ...spec },
  });
  return { deployment, service };
}

/**
 * Three real etcd members. Each has a fixed loopback address, which stands for its name in DNS, and a folder,
 * which stands for the content of its volume. Its pods are not awaited.
 */
export async function etcdCluster(cluster: Cluster) {
  const [client, peer] = (await freePorts(2)) as [number, number];
  const url = (ordinal: number | string, port: number) => `http://127.3.0.1${ordinal}:${port}`;
  const ordinals = [0, 1, 2];
  const own = "${POD_NAME#etcd-}";
  const script = [
    'exec "$0" --name=$POD_NAME --data-dir="$1/$POD_NAME" --unsafe-no-fsync --pre-vote',
    `--listen-client-urls=${url(own, client)},http://$POD_ADDRESS:${client}`,
    `--advertise-client-urls=${url(own, client)}`,
    `--listen-peer-urls=${url(own, peer)} --initial-advertise-peer-urls=${url(own, peer)}`,
    `--initial-cluster=${ordinals.map((ordinal) => `etcd-${ordinal}=${url(ordinal, peer)}`).join()}`,
  ].join(" ");
  const command = [
    "/bin/sh",
    "-c",
    script,
    which("etcd", cluster.sandbox.programFolders)!,
    temporaryFolder(),
  ];
  const options = {
    name: "etcd",
    replicas: 3,
    storage: { labels: cluster.lane },
    ...running(command, client, "/health"),
  };
  return {
    statefulSet: await cluster.statefulSet(options),
    members: ordinals.map((one) => url(one, client)),
  };
}

/** Binds a workload's unscheduled pods to these nodes. Unlike an affinity, that has no say in where they go next. */
export async function place(cluster: Cluster, workload: Manifest, nodes: string[]): Promise<void> {
  const pods = await waitFor(`the pods of ${workload.metadata.name}`, async () => {
    const found = await cluster.podsOf(workload);
    return found.length === nodes.length ? found : undefined;
  });
  for (const [index, pod] of pods.entries()) {
    const binding = { metadata: { name: pod.metadata.name }, target: { name: nodes[index] } };
    await cluster.api.post(`${cluster.pathOf(pod)}/binding`, binding);
  }
}
