import { setTimeout as sleep } from "node:timers/promises";
import { askEtcd } from "../sandbox/etcd.ts";
import type { NodeSpec } from "../sandbox/kubelet/node.ts";
import { stackedEtcd } from "../sandbox/sandbox.ts";
import type { Cluster } from "./cluster.ts";

/** A write that no member has taken by then has failed. An election takes about a second. */
const WRITE_MS = 3000;

/** The mirror of a node's etcd, as kubeadm makes it. */
export function etcdPod(cluster: Cluster, node: string) {
  const labels = { component: "etcd", tier: "control-plane" };
  return cluster.mirrorPod({ name: `etcd-${node}`, namespace: "kube-system", on: node, labels });
}

/**
 * Three control-plane nodes, each with a real member of the API server's etcd, which starts `startMs` after
 * its node. The test must have the cluster to itself.
 */
export async function etcdNodes(cluster: Cluster, spec: Partial<NodeSpec> = {}, startMs = 0) {
  const nodes = await cluster.nodes(3, { controlPlane: true, ...spec });
  const pods = await Promise.all(nodes.map((node) => etcdPod(cluster, node)));
  cluster.onClose(() => stackedEtcd.gather());
  const clients = await stackedEtcd.spread(nodes, startMs);

  /** Writes to etcd without pause, until it is stopped. */
  function startWriter() {
    const tally = { written: 0, failed: 0 };
    let writing = true;
    const put = (client: string) => askEtcd(client, "/v3/kv/put", { key: btoa("writer") }, WRITE_MS / 3);
    const write = async (): Promise<boolean> => {
      for (const end = Date.now() + WRITE_MS; Date.now() < end; await sleep(100))
        if (await Promise.any(clients.map(put)).catch(() => false)) return true;
      return false;
    };
    const loop = (async () => {
      for (; writing; await sleep(100)) tally[(await write()) ? "written" : "failed"]++;
    })();
    const stop = () => ((writing = false), loop.then(() => tally));
    cluster.onClose(stop);
    return { tally, stop };
  }
  return { nodes, pods, startWriter };
}
