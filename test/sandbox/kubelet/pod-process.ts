import { spawn, type ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Manifest } from "../api.ts";

const PROBE_MS = 100;
let addressesGiven = 0;

/** An EndpointSlice refuses loopback addresses, so a pod reports one that is reserved for documentation. */
export const nextPodIp = (): string => `192.0.2.${(addressesGiven++ % 250) + 1}`;

/** Where the pod with this IP really listens. Nothing dials the IP itself. */
export const loopbackOf = (podIp: string): string => `127.2.0.${Number(podIp.split(".")[3])}`;

/** The command of a pod's first container, run as a plain process with POD_NAME and POD_ADDRESS set. */
export class PodProcess {
  /** Its readiness probe has had an answer. It is not probed again. */
  hasAnswered = false;
  hasExited = false;
  private readonly child: ChildProcess;

  constructor(pod: Manifest, podIp: string, onChange: () => void) {
    const { command, readinessProbe } = pod.spec.containers[0];
    const address = loopbackOf(podIp);
    const exited = (): void => {
      this.hasExited = true;
      onChange();
    };
    this.child = spawn(command[0], command.slice(1), {
      env: { POD_NAME: pod.metadata.name, POD_ADDRESS: address },
      stdio: "ignore",
    });
    this.child.on("error", exited).on("exit", exited);
    const { port, path } = readinessProbe.httpGet;
    void this.probe(`http://${address}:${port}${path}`).then(onChange);
  }

  /** Sends SIGTERM, once. */
  terminate(): void {
    if (!this.child.killed) this.child.kill("SIGTERM");
  }

  kill(): void {
    this.child.kill("SIGKILL");
  }

  private async probe(url: string): Promise<void> {
    while (!this.hasAnswered && !this.hasExited) {
      await sleep(PROBE_MS);
      const request = { headers: { connection: "close" }, signal: AbortSignal.timeout(1000) };
      this.hasAnswered = (await fetch(url, request).catch(() => undefined))?.ok ?? false;
    }
  }
}
