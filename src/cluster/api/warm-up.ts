import type { Clock } from "../../ports.ts";

const LONGEST_MS = 15_000;

/**
 * An API server that has just started refuses with 401, 403 or 404 until it has loaded its accounts, roles
 * and routes. This tells such a refusal from a real one, by the server's /readyz and the time that has passed.
 */
export class WarmUp {
  #reconnected = false;
  #lastStatus = 0;
  #answeringSince: number | undefined;
  /** Refusals of requests that were sent from this time on are real. */
  #readyAt = Infinity;
  #probe: Promise<number> | undefined;

  constructor(
    private readonly clock: Clock,
    /** Resolves with the status of /readyz. */
    private readonly askReadiness: () => Promise<number>,
  ) {}

  connectionLost(): void {
    // The server hangs up on a client that it cannot identify. That is no restart.
    if (this.#lastStatus === 401) return;
    this.#reconnected = true;
    this.#answeringSince = undefined;
    this.#readyAt = Infinity;
  }

  answered(status: number): void {
    this.#lastStatus = status;
    if (status < 500) this.#answeringSince ??= this.clock.now();
  }

  /** Whether to ask again after this status, for a request that was sent at `sentAt`. */
  async doubts(status: number, sentAt: number): Promise<boolean> {
    if (![401, 403, 404].includes(status) || (status === 404 && !this.#reconnected)) return false;
    const age = sentAt - (this.#answeringSince ?? sentAt);
    if (age > LONGEST_MS || sentAt >= this.#readyAt) return false;
    this.#probe ??= this.askReadiness().finally(() => (this.#probe = undefined));
    if (Math.max(age, 0) < this.#doubtMs(await this.#probe)) return true;
    // The server may have become ready between the refusal and the probe, so a reconnect earns one more try.
    this.#readyAt = Math.min(this.#readyAt, this.#reconnected ? this.clock.now() : -Infinity);
    return this.#reconnected;
  }

  #doubtMs(readiness: number): number {
    if (readiness >= 500) return LONGEST_MS;
    if (this.#reconnected) return readiness === 401 || readiness === 403 ? 8000 : 1500;
    return readiness === 403 ? 2000 : 0;
  }
}
