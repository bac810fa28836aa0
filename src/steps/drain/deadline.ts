import type { Context } from "../../ports.ts";

/** A drain's time: `limit` seconds in all where that is given, and otherwise `patience` from its last progress. */
export class Deadline {
  readonly context: Context;
  #progressAt = 0;
  #cancel = (): void => {};

  constructor(
    outer: Context,
    private readonly limit: number | undefined,
    private readonly patience: number,
  ) {
    this.context = outer.within(limit ?? 0);
    this.progress();
  }

  /** `at` may be the end of a wait that is planned. */
  progress(at = this.context.clock.now()): void {
    if (this.limit !== undefined || this.patience === 0 || at <= this.#progressAt) return;
    const { clock } = this.context;
    this.#progressAt = at;
    this.#cancel();
    this.#cancel = clock.after(at - clock.now() + this.patience * 1000, () =>
      this.context.stop(`timed out after ${this.patience} s without progress`, "deadline"),
    );
  }

  end(): void {
    this.#cancel();
  }
}
