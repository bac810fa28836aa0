import type { Context } from "../../ports.ts";

/** Lets a loop sleep until something has happened. A ring while the loop is busy is kept for its next wait. */
export class Alarm {
  #rung = false;
  #wake: (() => void) | undefined;

  constructor(private readonly context: Pick<Context, "clock" | "signal">) {}

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  /** Resolves on a ring or after `ms`. Rejects with Stopped once the context has stopped. */
  async wait(ms: number): Promise<void> {
    const { clock, signal } = this.context;
    if (!this.#rung && !signal.aborted) {
      const cancel = clock.after(ms, this.ring);
      signal.addEventListener("abort", this.ring);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      signal.removeEventListener("abort", this.ring);
      cancel();
    }
    // Let a burst of events arrive whole, so that the loop runs once for it.
    await new Promise((resolve) => setImmediate(resolve));
    this.#rung = false;
    signal.throwIfAborted();
  }
}
