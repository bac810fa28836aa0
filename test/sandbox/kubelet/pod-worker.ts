import { ignoring, isReady, type Api, type Manifest } from "../api.ts";
import type { Behaviour } from "./behaviour.ts";
import type { SimulatedNode } from "./node.ts";
import { statusAt, warningAt, type Stage } from "./pod-status.ts";
import type { Storage } from "./storage.ts";

const QUICK_MS = 50;
const RETRY_MS = 250;

export interface Surroundings {
  api: Api;
  storage: Storage;
  nodeObject(name: string): Manifest | undefined;
  behaviour(pod: Manifest): Behaviour;
}

/** Takes one pod through its life. Each pass compares the pod with what it should be by now. */
export class PodWorker {
  pod: Manifest;
  readonly node: SimulatedNode;
  private readonly world: Surroundings;
  private readonly admittedAt = Date.now();
  private mountedAt?: number;
  private stoppingSince?: number;
  private reported?: Stage;
  private restarts = 0;
  private gone = false;
  private timer?: NodeJS.Timeout;
  private lastPass: Promise<void> = Promise.resolve();

  constructor(pod: Manifest, node: SimulatedNode, world: Surroundings) {
    this.pod = pod;
    this.node = node;
    this.world = world;
  }

  sync(): Promise<void> {
    return (this.lastPass = this.lastPass
      .then(() => this.pass())
      .catch(() => this.syncAt(Date.now() + RETRY_MS)));
  }

  /** The pod has left the API. */
  forget(): void {
    this.gone = true;
    void this.sync();
  }

  /** After a reboot, the containers start afresh. */
  async reboot(): Promise<void> {
    if (this.mountedAt === undefined || this.hasEnded()) return;
    this.restarts++;
    await this.markUnready();
    this.mountedAt = Date.now();
  }

  async markUnready(): Promise<void> {
    await this.lastPass;
    if (isReady(this.pod)) await this.patchStatus("unready");
  }

  private async pass(): Promise<void> {
    clearTimeout(this.timer);
    if (!this.node.running || this.node.ignoresPods) return;
    if (this.gone) return this.unmount();
    const behaviour = this.world.behaviour(this.pod);
    if (this.pod.metadata.deletionTimestamp) return this.terminate(behaviour);
    if (this.hasEnded()) return this.unmount();
    if (behaviour.state === "untouched") return;
    if (this.mountedAt === undefined && behaviour.state !== "mount-denied") {
      const mounted = await this.world.storage.mount(
        this.pod,
        this.node,
        this.world.nodeObject(this.node.name),
      );
      if (mounted) this.mountedAt = Date.now();
    }
    const [stage, until] = this.stageNow(behaviour);
    const activeSeconds = this.pod.spec.activeDeadlineSeconds ?? Infinity;
    const deadline = this.admittedAt + (behaviour.deadlineMs ?? activeSeconds * 1000);
    if (Date.now() >= deadline) return this.report("deadline");
    this.syncAt(Math.min(until, deadline));
    if (stage) await this.report(stage);
  }

  /** The stage to report, if any, and when it may change. */
  private stageNow({
    state = "ready",
    startMs = QUICK_MS,
    finishes,
  }: Behaviour): [Stage | undefined, number] {
    const now = Date.now();
    if (state === "mount-denied") return [state, Infinity];
    if (this.mountedAt === undefined) return ["pending", now + RETRY_MS];
    const startsAt = this.mountedAt + startMs;
    // A short start is not worth a write of its own.
    if (now < startsAt) return [startMs > 2000 && !this.reported ? "pending" : undefined, startsAt];
    const endsAt = finishes ? startsAt + (finishes.afterMs ?? 0) : Infinity;
    if (now < endsAt) return [state as Stage, endsAt];
    return [finishes?.phase === "Failed" ? "failed" : "succeeded", Infinity];
  }

  private async terminate({ neverStops, stopMs = QUICK_MS }: Behaviour): Promise<void> {
    if (neverStops) return;
    const { uid, finalizers, deletionGracePeriodSeconds } = this.pod.metadata;
    const stopsAt = (this.stoppingSince ??= Date.now()) + Math.min(stopMs, deletionGracePeriodSeconds * 1000);
    if (Date.now() < stopsAt) return this.syncAt(stopsAt);
    this.unmount();
    if (finalizers?.length && !this.hasEnded()) await this.report("failed");
    if (deletionGracePeriodSeconds === 0) return;
    const options = { gracePeriodSeconds: 0, preconditions: { uid } };
    await this.world.api.delete(this.path(), options).catch(ignoring(404, 409));
  }

  private async report(stage: Stage): Promise<void> {
    const isNews = stage !== this.reported;
    // The node controller marks pods unready when it loses sight of their node.
    if (!isNews && (stage !== "ready" || isReady(this.pod))) return;
    const warning = isNews && warningAt(stage, this.pod);
    if (warning) await this.warn(warning);
    await this.patchStatus(stage);
  }

  private async patchStatus(stage: Stage): Promise<void> {
    const patch = {
      metadata: { uid: this.pod.metadata.uid },
      status: statusAt(stage, this.pod, this.restarts, this.admittedAt),
    };
    await this.world.api
      .patch(`${this.path()}/status`, patch, "strategic-merge")
      .catch(ignoring(404, 409, 422));
    this.reported = stage;
  }

  private async warn(warning: { reason: string; message: string }): Promise<void> {
    const { name, namespace, uid } = this.pod.metadata;
    const now = new Date().toISOString();
    const event = {
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid },
      source: { component: "kubelet", host: this.node.name },
      type: "Warning",
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      ...warning,
    };
    await this.world.api.post(`/api/v1/namespaces/${namespace}/events`, event).catch(ignoring(403, 404, 422));
  }

  private unmount(): void {
    this.world.storage.unmount(this.pod.metadata.uid, this.node);
  }

  private hasEnded(): boolean {
    return ["Succeeded", "Failed"].includes(this.pod.status.phase);
  }

  private syncAt(time: number): void {
    clearTimeout(this.timer);
    if (time < Infinity) this.timer = setTimeout(() => void this.sync(), Math.min(time - Date.now(), 60_000));
  }

  private path(): string {
    return `/api/v1/namespaces/${this.pod.metadata.namespace}/pods/${this.pod.metadata.name}`;
  }
}
