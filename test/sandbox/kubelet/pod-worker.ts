import { ignoring, isReady, type Api, type Manifest } from "../api.ts";
import type { Behaviour } from "./behaviour.ts";
import type { SimulatedNode } from "./node.ts";
import { nextPodIp, PodProcess } from "./pod-process.ts";
import { statusAt, warningAt, type Stage } from "./pod-status.ts";
import type { Storage } from "./storage.ts";

const QUICK_MS = 50;
const RETRY_MS = 250;

export interface KubeletServices {
  api: Api;
  storage: Storage;
  nodeObject(name: string): Manifest | undefined;
  behaviour(pod: Manifest): Behaviour;
}

/** Takes one pod through its life. Each pass compares the pod with what it should be by now. */
export class PodWorker {
  pod: Manifest;
  readonly node: SimulatedNode;
  private readonly services: KubeletServices;
  private readonly admittedAt = Date.now();
  private mountedAt?: number;
  private stoppingSince?: number;
  private reported?: Stage;
  private restarts = 0;
  private podIp?: string;
  private process?: PodProcess;
  private gone = false;
  private timer?: NodeJS.Timeout;
  private lastPass: Promise<void> = Promise.resolve();

  constructor(pod: Manifest, node: SimulatedNode, services: KubeletServices) {
    this.pod = pod;
    this.node = node;
    this.services = services;
  }

  sync(): Promise<void> {
    return (this.lastPass = this.lastPass
      .then(() => this.pass())
      .catch(() => this.syncAt(Date.now() + RETRY_MS)));
  }

  /** The pod has left the API. */
  forget(): void {
    this.gone = true;
    this.killProcess();
    void this.sync();
  }

  killProcess(): void {
    this.process?.kill();
    this.process = undefined;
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
    const behaviour = this.services.behaviour(this.pod);
    if (this.pod.metadata.deletionTimestamp) return this.terminate(behaviour);
    if (this.hasEnded()) return this.unmount();
    if (behaviour.state === "untouched") return;
    if (this.mountedAt === undefined && behaviour.state !== "mount-denied") {
      const mounted = await this.services.storage.mount(
        this.pod,
        this.node,
        this.services.nodeObject(this.node.name),
      );
      if (mounted) this.mountedAt = Date.now();
    }
    if (behaviour.hasIp) this.podIp ??= nextPodIp();
    const [stage, until] = this.stageNow(behaviour);
    const activeSeconds = this.pod.spec.activeDeadlineSeconds ?? Infinity;
    const deadline = this.admittedAt + (behaviour.deadlineMs ?? activeSeconds * 1000);
    if (Date.now() >= deadline) return this.report("deadline");
    this.syncAt(Math.min(until, deadline));
    if (stage === "ready" && behaviour.runs) await this.runProcess();
    else if (stage) await this.report(stage);
  }

  /** Starts the pod's process, and starts it again a little after it has exited. */
  private async runProcess(): Promise<void> {
    if (this.gone || !this.node.running) return;
    this.process ??= new PodProcess(this.pod, (this.podIp ??= nextPodIp()), () => void this.sync());
    if (this.process.hasExited) {
      this.process = undefined;
      this.restarts++;
      this.syncAt(Date.now() + RETRY_MS);
      await this.report("crash-loop");
    } else if (this.process.hasAnswered) await this.report("ready");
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
    this.process?.terminate();
    const needsMs = this.process?.hasExited === false ? Infinity : stopMs;
    const stopsAt =
      (this.stoppingSince ??= Date.now()) + Math.min(needsMs, deletionGracePeriodSeconds * 1000);
    if (Date.now() < stopsAt) return this.syncAt(stopsAt);
    this.killProcess();
    this.unmount();
    if (finalizers?.length && !this.hasEnded()) await this.report("failed");
    if (deletionGracePeriodSeconds === 0) return;
    const options = { gracePeriodSeconds: 0, preconditions: { uid } };
    await this.services.api.delete(this.path(), options).catch(ignoring(404, 409));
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
      status: { ...statusAt(stage, this.pod, this.restarts, this.admittedAt), podIP: this.podIp },
    };
    await this.services.api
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
    await this.services.api
      .post(`/api/v1/namespaces/${namespace}/events`, event)
      .catch(ignoring(403, 404, 422));
  }

  private unmount(): void {
    this.services.storage.unmount(this.pod.metadata.uid, this.node);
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
