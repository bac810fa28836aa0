import { setMaxListeners } from "node:events";
import { Stopped } from "../core/errors.ts";
import type { Clock, Cluster, Context, Progress } from "../ports.ts";

const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
};

export interface ContextParts {
  bind(signal: AbortSignal): Cluster;
  clock: Clock;
  progress(progress: Progress): void;
  /** Aborted by whoever wants the step to stop early. */
  interrupt?: AbortSignal | undefined;
}

/** A step's first context, and what ends it with every context made from it. */
export function openContext({ bind, clock, progress, interrupt }: ContextParts): [Context, () => void] {
  const cleanups: (() => void)[] = [];

  function derive(seconds: number, parent?: AbortSignal): Context {
    const controller = new AbortController();
    const { signal } = controller;
    setMaxListeners(0, signal);
    const follow = (): void =>
      controller.abort(
        parent?.reason instanceof Stopped ? parent.reason : new Stopped("signal", "interrupted"),
      );
    if (parent?.aborted) follow();
    parent?.addEventListener("abort", follow);
    const expire = (): void => controller.abort(new Stopped("deadline", `timed out after ${seconds} s`));
    if (seconds > 0) cleanups.push(clock.after(seconds * 1000, expire));
    cleanups.push(() => {
      parent?.removeEventListener("abort", follow);
      controller.abort(new Stopped("signal", "the step has ended"));
    });
    return {
      ...bind(signal),
      clock,
      signal,
      progress,
      within: (limit) => derive(limit, signal),
      overtime: (limit) => derive(limit),
      stop: (why, by = "signal") => controller.abort(new Stopped(by, why)),
    };
  }

  return [derive(0, interrupt), () => cleanups.forEach((cleanup) => cleanup())];
}
