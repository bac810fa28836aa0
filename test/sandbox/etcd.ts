import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "./api.ts";
import { freePorts, type Processes } from "./processes.ts";
import { eventually } from "./wait.ts";

export interface Member {
  name: string;
  client: string;
  peer: string;
}

/** A call to etcd's JSON gateway, or without a body a plain GET. */
export async function askEtcd(client: string, path: string, body?: Manifest, ms = 3000): Promise<Manifest> {
  const response = await fetch(`${client}${path}`, {
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(ms),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`etcd ${path}: ${response.status} ${text}`);
  return JSON.parse(text) as Manifest;
}

/** The API server's store. It has one member, and can grow and shrink again with its data in place. */
export class Etcd {
  readonly members: Member[] = [];
  private readonly processes: Processes;
  private readonly folder: string;

  constructor(processes: Processes, folder: string) {
    this.processes = processes;
    this.folder = folder;
  }

  async addMember(): Promise<void> {
    const [client, peer] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`) as [string, string];
    const [first] = this.members;
    const member = { name: first ? `etcd-${this.members.length + 1}` : "etcd", client, peer };
    if (first) await askEtcd(first.client, "/v3/cluster/member/add", { peerURLs: [peer] }, 20_000);
    this.members.push(member);
    this.start(member);
    if (first) await this.processes.awaitUp(member.name, () => this.isHealthy(member));
  }

  /** Back to the first member alone, whichever were down. */
  async shrink(): Promise<void> {
    const first = this.members[0]!;
    for (const member of this.members) this.start(member);
    for (const member of this.members)
      await this.processes.awaitUp(member.name, () => this.isHealthy(member));
    for (const member of this.members.slice(1).reverse()) {
      await this.handOver(member);
      await eventually(async () => {
        const { members } = await askEtcd(first.client, "/v3/cluster/member/list", {});
        const ID = members.find(({ name }: Manifest) => name === member.name)?.ID;
        if (ID) await askEtcd(first.client, "/v3/cluster/member/remove", { ID });
      });
      await this.processes.kill(member.name);
      rmSync(join(this.folder, member.name), { recursive: true });
      this.members.pop();
    }
  }

  start({ name, client, peer }: Member): void {
    if (this.processes.has(name)) return;
    const flags = {
      name,
      "data-dir": join(this.folder, name),
      "unsafe-no-fsync": true,
      "listen-client-urls": client,
      "advertise-client-urls": client,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
      "initial-cluster": this.members.map((member) => `${member.name}=${member.peer}`).join(),
      "initial-cluster-state": this.members.length > 1 ? "existing" : "new",
      // Otherwise a change of members must wait 5 s after the last one.
      "strict-reconfig-check": false,
      // This etcd cannot be asked for progress, and without any a watch from "now" times out in the cache.
      "experimental-watch-progress-notify-interval": "500ms",
      "heartbeat-interval": 50,
      "election-timeout": 750,
      "pre-vote": true,
    };
    this.processes.launch(name, flags, "etcd");
  }

  /** As at a clean shutdown, a leader hands over first. */
  async stop(member: Member): Promise<void> {
    await this.handOver(member);
    await this.processes.kill(member.name);
  }

  isRunning({ name }: Member): boolean {
    return this.processes.has(name);
  }

  /** etcd's own check, which needs a read through the quorum. */
  isHealthy({ client }: Member): Promise<boolean> {
    return askEtcd(client, "/health").then(
      ({ health }) => health === "true",
      () => false,
    );
  }

  /** A member that is not the leader refuses, which does no harm. */
  private async handOver(member: Member): Promise<void> {
    const heir = this.members.find((other) => other !== member && this.isRunning(other));
    if (!heir) return;
    await askEtcd(heir.client, "/v3/maintenance/status", {})
      .then(({ header }) =>
        askEtcd(member.client, "/v3/maintenance/transfer-leadership", { targetID: header.member_id }),
      )
      .catch(() => undefined);
  }
}
