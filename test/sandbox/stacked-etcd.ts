import { setTimeout as sleep } from "node:timers/promises";
import type { ControlPlane } from "./control-plane.ts";
import type { Etcd, Member } from "./etcd.ts";
import type { Kubelet } from "./kubelet/kubelet.ts";

const PROBE_MS = 250;
const FAILURES_TO_UNREADY = 3;

/**
 * Spreads the API server's own etcd over nodes, as kubeadm does. A member stops when its node dies or
 * reboots, and a probe of its real health decides whether the node's pod labelled component=etcd is ready.
 */
export class StackedEtcd {
  private readonly members = new Map<string, Member>();
  private readonly ready = new Map<string, boolean>();
  private readonly starts = new Map<string, NodeJS.Timeout>();
  private readonly plane: ControlPlane;
  private readonly etcd: Etcd;
  private readonly kubelet: Kubelet;

  constructor(plane: ControlPlane, kubelet: Kubelet) {
    this.plane = plane;
    this.etcd = plane.etcd;
    this.kubelet = kubelet;
  }

  /** Gives each node a member, and returns their client URLs. A member starts `startMs` after its node. */
  async spread(nodes: string[], startMs = 0): Promise<string[]> {
    await this.plane.stopApiServer();
    while (this.etcd.members.length < nodes.length) await this.etcd.addMember();
    await this.plane.startApiServer();
    for (const [index, node] of nodes.entries()) {
      this.members.set(node, this.etcd.members[index]!);
      this.kubelet.followPower(node, {
        off: () => this.stopMember(node),
        on: () =>
          void this.starts.set(
            node,
            setTimeout(() => this.startMember(node), startMs),
          ),
      });
      void this.probe(node);
    }
    return this.etcd.members.map(({ client }) => client);
  }

  /** Back to one member, which belongs to no node. */
  async gather(): Promise<void> {
    for (const start of this.starts.values()) clearTimeout(start);
    for (const node of this.members.keys()) this.kubelet.followPower(node, undefined);
    this.members.clear();
    this.ready.clear();
    await this.plane.stopApiServer();
    await this.etcd.shrink();
    await this.plane.startApiServer();
  }

  /** Stops the member alone: its node stays Ready. */
  async stopMember(node: string): Promise<void> {
    clearTimeout(this.starts.get(node));
    await this.etcd.stop(this.members.get(node)!);
    this.report(node, false);
  }

  startMember(node: string): void {
    this.etcd.start(this.members.get(node)!);
  }

  private async probe(node: string): Promise<void> {
    const member = this.members.get(node)!;
    for (let failures = 0; ; await sleep(PROBE_MS)) {
      const isHealthy = (await this.etcd.isHealthy(member)) && this.etcd.isRunning(member);
      if (!this.members.has(node)) return;
      failures = isHealthy ? 0 : failures + 1;
      if (isHealthy || failures >= FAILURES_TO_UNREADY) this.report(node, isHealthy);
    }
  }

  /** Not awaited: without a quorum the status cannot be written. */
  private report(node: string, isReady: boolean): void {
    if (this.ready.get(node) === isReady) return;
    this.ready.set(node, isReady);
    const pods = { node, labels: { component: "etcd" } };
    void this.kubelet.affectPods(pods, { state: isReady ? "ready" : "unready" });
  }
}
