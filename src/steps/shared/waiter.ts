import { Stopped } from "../../core/errors.ts";
import { accepting, codes, finding, type Finding } from "../../core/findings/finding.ts";
import type { Kind, ObjectRef, Objects } from "../../core/kube/objects.ts";
import { Alarm } from "./alarm.ts";
import type { Context, LiveView, Progress, Query } from "../../ports.ts";

export const OVERTIME_SECONDS = 5;
const POLL_MS = 1000;
/** A watch can fall silent without ending, so a long wait lists again now and then. */
const RELIST_MS = 30_000;

export interface Ending<Look> {
  /** The last look. Nothing is waited for in it, if `done`. */
  look: Look;
  done: boolean;
}

/** What the waits share: watch, look again on each change, and believe good news only from a fresh list. */
export class Waiter {
  /** For reads. It outlasts the deadline a little, so that even the shortest wait has one whole look. */
  readonly context: Context;
  readonly #alarm: Alarm;
  readonly #views: LiveView<unknown>[] = [];
  #stopped: Stopped | undefined;
  #ended = false;
  /** Whether the last look may be out of date. */
  #blind = false;

  /** `seconds` is 0 where the context has its deadline already, or there is none. */
  constructor(
    private readonly outer: Context,
    private readonly seconds: number,
  ) {
    this.context = outer.within(seconds && seconds + OVERTIME_SECONDS);
    this.#alarm = new Alarm(outer.within(seconds));
  }

  get looksOnce(): boolean {
    return !this.outer.write.stores;
  }

  get interrupted(): boolean {
    return this.#stopped?.by === "signal";
  }

  /** False while any watch is down. */
  get current(): boolean {
    return this.#views.every(({ current }) => current);
  }

  async watch<K extends Kind>(kind: K, query: Query = {}): Promise<ReadonlyView<Objects[K]>> {
    if (this.looksOnce) {
      const items = await this.context.read.list(kind, query);
      return { items: new Map(items.map((item) => [item.metadata.uid, item])) };
    }
    const view = await this.context.read.watch(kind, query, () => {
      if (!this.#ended && !this.context.signal.aborted) this.#blind = !this.current;
      this.#alarm.ring();
    });
    this.#views.push(view);
    return view;
  }

  async refresh(): Promise<void> {
    await Promise.all(this.#views.map((view) => view.refresh()));
  }

  /** Looks until nothing is waited for. `fresh` tells a look that every view has just been listed. */
  async until<Look extends Progress>(take: (fresh: boolean) => Promise<Look> | Look): Promise<Ending<Look>> {
    const { clock } = this.context;
    let listedAt = clock.now();
    let fresh = true;
    let look = await take(fresh);
    try {
      while (!this.looksOnce && !(fresh && look.waiting.length === 0)) {
        if (look.waiting.length > 0) {
          this.context.progress({ headline: look.headline, waiting: look.waiting });
          await this.#alarm.wait(POLL_MS);
        }
        fresh = look.waiting.length === 0 || clock.now() - listedAt > RELIST_MS;
        if (fresh) {
          await this.refresh();
          listedAt = clock.now();
        }
        look = await take(fresh);
      }
      this.#blind = false;
      return { look, done: look.waiting.length === 0 };
    } catch (error) {
      if (!(error instanceof Stopped)) throw error;
      this.#stopped = error;
      const unconfirmed = look.waiting.length === 0;
      const outlastedOvertime = this.seconds > 0 && this.context.signal.aborted;
      this.#blind ||= unconfirmed || outlastedOvertime || this.interrupted;
      return { look, done: false };
    } finally {
      this.#ended = true;
      for (const view of this.#views) view.close();
    }
  }

  /** Reads that only explain. They are given up where the server is silent or slow. */
  async explain<T>(read: (context: Context) => Promise<T>): Promise<T | undefined> {
    if (this.#blind) return undefined;
    try {
      return await read(this.#stopped ? this.outer.overtime(OVERTIME_SECONDS) : this.context);
    } catch (error) {
      if (error instanceof Stopped) return undefined;
      throw error;
    }
  }

  /** The findings as they are to be reported: a single look fails nothing, and an unsure end says so. */
  conclude(subject: ObjectRef, findings: Finding[]): Finding[] {
    if (this.looksOnce) return accepting(findings, codes);
    if (!this.#stopped || !this.#blind) return findings;
    const message = `the wait ended before the API server confirmed this state (${this.#stopped.message})`;
    const remedy = this.interrupted ? "run again" : "run again once the API server answers";
    return [...findings, finding("error", "NotChecked", subject, message, remedy)];
  }
}

export type ReadonlyView<T> = Pick<LiveView<T>, "items">;
