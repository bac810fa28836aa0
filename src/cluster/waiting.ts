import { setMaxListeners } from "node:events";
import type { Clock } from "../ports.ts";

/** A controller that is also aborted with any parent. Abort it when done, so that they let go of it. */
export function childOf(...parents: AbortSignal[]): AbortController {
  const child = new AbortController();
  setMaxListeners(0, child.signal, ...parents);
  for (const parent of parents) {
    const follow = (): void => child.abort(parent.reason);
    if (parent.aborted) follow();
    if (child.signal.aborted) break;
    parent.addEventListener("abort", follow);
    child.signal.addEventListener("abort", () => parent.removeEventListener("abort", follow));
  }
  return child;
}

/** Stops waiting once the signal is aborted. The work, which others may share, goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

export async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  let cancel: (() => void) | undefined;
  try {
    await unlessAborted(new Promise<void>((resolve) => (cancel = clock.after(ms, resolve))), signal);
  } finally {
    cancel?.();
  }
}

/** Milliseconds to wait after this many failures in a row. */
export function backoff(failures: number): number {
  return Math.min(2000, 50 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Lets a bounded number of callers in at a time, in the order in which they came. */
export class Semaphore {
  #inside = 0;
  readonly #queue: (() => void)[] = [];

  constructor(private readonly capacity: number) {}

  async enter(signal: AbortSignal): Promise<void> {
    if (this.#inside < this.capacity) return void this.#inside++;
    const turn = new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      await unlessAborted(turn, signal);
    } catch (error) {
      void turn.then(() => this.leave());
      throw error;
    }
  }

  leave(): void {
    const next = this.#queue.shift();
    if (next) next();
    else this.#inside--;
  }
}
