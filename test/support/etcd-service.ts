import { join } from "node:path";
import type { Manifest } from "../sandbox/api.ts";
import { createAuthority, issueCertificate } from "../sandbox/certificates.ts";
import { freePorts, Processes } from "../sandbox/processes.ts";
import { kubernetesPath, toolFolder } from "../sandbox/programs.ts";
import type { Cluster } from "./cluster.ts";
import { run, temporaryFolder } from "./process.ts";

/**
 * As kubespray has it: a real etcd member over TLS at each node's address, and no pod for it. Only the API
 * servers' mirror pods tell of it. The sandbox's own API server does not use it.
 */
export async function etcdService(cluster: Cluster, nodes: string[]) {
  const folder = temporaryFolder();
  const processes = new Processes(folder, await kubernetesPath());
  const etcdctl = join(await toolFolder("etcdctl"), "etcdctl");
  const ports = await freePorts(2 * nodes.length);
  const members = await Promise.all(
    nodes.map(async (node, index) => {
      const { status } = await cluster.get(["Node", node]);
      const { address } = status.addresses.find(({ type }: Manifest) => type === "InternalIP");
      const [client, peer] = [`https://${address}:${ports.pop()}`, `http://${address}:${ports.pop()}`];
      return { name: `etcd${index + 1}`, address, client, peer };
    }),
  );
  const authority = createAuthority(folder);
  const altNames = members.map(({ address }) => `IP:${address}`);
  const { cert, key } = issueCertificate(folder, authority, { name: "etcd", altNames });

  async function start(index: number): Promise<void> {
    const { name, client, peer } = members[index]!;
    const flags = {
      name,
      "data-dir": join(folder, name),
      "unsafe-no-fsync": true,
      "listen-client-urls": client,
      "advertise-client-urls": client,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
      "initial-cluster": members.map((one) => `${one.name}=${one.peer}`).join(),
      "client-cert-auth": true,
      "trusted-ca-file": authority.cert,
      "cert-file": cert,
      "key-file": key,
    };
    processes.launch(name, flags, "etcd");
    const health = ["--endpoints", client, "--cacert", authority.cert, "--cert", cert, "--key", key];
    await processes.awaitUp(
      name,
      async () => (await run(etcdctl, [...health, "endpoint", "health"])).status === 0,
    );
  }
  const stop = (index: number) => processes.kill(members[index]!.name);
  cluster.onClose(() => Promise.all(members.map((_, index) => stop(index))));

  const command = [
    "kube-apiserver",
    `--etcd-servers=${members.map(({ client }) => client).join()}`,
    `--etcd-cafile=${authority.cert}`,
    `--etcd-certfile=${cert}`,
    `--etcd-keyfile=${key}`,
  ];
  const apiServer = (on: string) =>
    cluster.mirrorPod({
      name: `kube-apiserver-${on}`,
      namespace: "kube-system",
      on,
      labels: { component: "kube-apiserver", tier: "control-plane" },
      podSpec: { containers: [{ name: "kube-apiserver", image: "kube-apiserver", command }] },
    });
  await Promise.all([...members.map((_, index) => start(index)), ...nodes.map(apiServer)]);
  return { start, stop };
}
