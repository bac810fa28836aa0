import type { Readable } from "node:stream";
import { hasStatus } from "../../core/errors.ts";
import type { Metadata } from "../../core/kube/objects.ts";
import { parseJson } from "../../core/text.ts";
import type { Clock, LiveView } from "../../ports.ts";
import { backoff, childOf, sleep } from "../waiting.ts";

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

export interface Source<T> {
  /** What to hold of an event's object. `list` gives its items in that form already. */
  keep?: (item: T) => T;
  list(signal: AbortSignal, onFault: () => void): Promise<Listing<T>>;
  watch(resourceVersion: string, signal: AbortSignal, onFault: () => void): Promise<Readable>;
}

/** Why a stream is over: we gave up on its silence, it ended, or it cannot be resumed. */
type Ending = "silent" | "ended" | "expired";

const FIRST_SILENCE_MS = 3000;
const LONGEST_SILENCE_MS = 30_000;
/** A refresh is most often a step's last look. The pause spares the watch that would be closed at once. */
const PAUSE_AFTER_REFRESH_MS = 25;

/** A list and the watch that follows it. Only one of the two runs at a time, so the view never goes back. */
export class WatchedList<T extends { metadata: Metadata }> implements LiveView<T> {
  readonly items = new Map<string, T>();
  current = false;
  #resourceVersion = "";
  #silenceMs = FIRST_SILENCE_MS;
  /** Watches in a row that were given up without an event. */
  #silences = 0;
  #onChange = (): void => {};
  readonly #life: AbortController;
  #following: AbortController;
  #refreshing: Promise<unknown> = Promise.resolve();
  #nextRefresh: Promise<void> | undefined;

  static async open<T extends { metadata: Metadata }>(
    source: Source<T>,
    onChange: () => void,
    clock: Clock,
    signal: AbortSignal,
  ): Promise<LiveView<T>> {
    const view = new WatchedList(source, clock, signal);
    try {
      await view.#start();
    } catch (error) {
      view.close();
      throw error;
    }
    view.#onChange = onChange;
    return view;
  }

  private constructor(
    private readonly source: Source<T>,
    private readonly clock: Clock,
    signal: AbortSignal,
  ) {
    this.#life = childOf(signal);
    this.#following = childOf(this.#life.signal);
    this.#life.signal.addEventListener("abort", () => (this.current = false));
  }

  /** A list that was already under way may be older than the call, so the caller gets the next one. */
  refresh(): Promise<void> {
    if (!this.#nextRefresh) {
      this.#nextRefresh = this.#refreshing.then(() => this.#refreshNow());
      this.#refreshing = this.#nextRefresh.catch(() => {});
    }
    return this.#nextRefresh;
  }

  close(): void {
    this.#life.abort();
  }

  async #start(): Promise<void> {
    const { signal } = this.#following;
    await this.#list(signal);
    const stream = await this.#watch(signal).catch((error: unknown) => {
      if (hasStatus(error, 410, 504)) return undefined;
      throw error;
    });
    void this.#follow(signal, stream);
  }

  async #refreshNow(): Promise<void> {
    this.#nextRefresh = undefined;
    this.#following.abort();
    const { signal } = (this.#following = childOf(this.#life.signal));
    try {
      await this.#list(signal);
    } finally {
      sleep(this.clock, PAUSE_AFTER_REFRESH_MS, signal).then(
        () => this.#follow(signal),
        () => {},
      );
    }
  }

  async #follow(signal: AbortSignal, accepted?: Readable): Promise<void> {
    let ending: Ending | undefined;
    for (let shortLived = 0; !signal.aborted; accepted = undefined) {
      const startedAt = this.clock.now();
      try {
        if (shortLived > 1) await sleep(this.clock, backoff(shortLived - 2), signal);
        // Where a second watch is silent too, the way to the server may swallow them all.
        if (ending === "expired" || (ending === "silent" && this.#silences > 1)) await this.#list(signal);
        const listedAt = this.#resourceVersion;
        ending = await this.#read(accepted ?? (await this.#watch(signal)), signal);
        const wasUseful = ending === "silent" || (ending === "ended" && this.#resourceVersion !== listedAt);
        shortLived = wasUseful || this.clock.now() - startedAt > 5000 ? 0 : shortLived + 1;
      } catch {
        // A refusal may be lifted. Until then the view is not current, and refresh() tells why.
        [ending, shortLived] = ["expired", shortLived + 1];
      }
      if (ending !== "silent" && !signal.aborted) this.#down();
    }
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { items, resourceVersion } = await this.source.list(signal, this.#down);
    signal.throwIfAborted();
    const isKnown = ({ metadata }: T): boolean =>
      this.items.get(metadata.uid)?.metadata.resourceVersion === metadata.resourceVersion;
    const differs = !this.current || items.length !== this.items.size || !items.every(isKnown);
    this.items.clear();
    for (const item of items) this.items.set(item.metadata.uid, item);
    this.#resourceVersion = resourceVersion;
    this.current = true;
    if (!differs) return;
    this.#silenceMs = FIRST_SILENCE_MS;
    this.#onChange();
  }

  async #watch(signal: AbortSignal): Promise<Readable> {
    const stream = await this.source.watch(this.#resourceVersion, signal, this.#down);
    if (!signal.aborted) this.#setCurrent(true);
    return stream;
  }

  /** A watch that drops its events looks like a quiet one. Watching again from the same version brings them. */
  #read(stream: Readable, signal: AbortSignal): Promise<Ending> {
    return new Promise((resolve) => {
      let [rest, heardAt, over] = ["", this.clock.now(), false];
      let cancelTimer = (): void => {};
      const end = (ending: Ending): void => {
        over = true;
        cancelTimer();
        stream.destroy();
        resolve(ending);
      };
      const listen = (): void => {
        const left = heardAt + this.#silenceMs - this.clock.now();
        if (left > 0) return void (cancelTimer = this.clock.after(Math.min(left, FIRST_SILENCE_MS), listen));
        this.#silenceMs = Math.min(LONGEST_SILENCE_MS, this.#silenceMs * 2);
        this.#silences++;
        end("silent");
      };
      if (stream.destroyed) return end("ended");
      listen();
      for (const event of ["end", "error", "close"]) stream.on(event, () => end("ended"));
      stream.setEncoding("utf8").on("data", (chunk: string) => {
        if (over || signal.aborted) return;
        const lines = (rest + chunk).split("\n");
        rest = lines.pop() ?? "";
        const outcomes = new Set<string>();
        for (const line of lines) if (line.trim() && outcomes.add(this.#apply(line)).has("expired")) break;
        if (outcomes.has("changed")) {
          [heardAt, this.#silenceMs, this.#silences] = [this.clock.now(), FIRST_SILENCE_MS, 0];
          this.#onChange();
        }
        if (outcomes.has("expired")) end("expired");
      });
    });
  }

  #apply(line: string): "changed" | "bookmark" | "expired" {
    const { type, object } = (parseJson(line) ?? {}) as { type?: string; object?: T };
    if (type === "ERROR" || !object?.metadata?.resourceVersion) return "expired";
    this.#resourceVersion = object.metadata.resourceVersion;
    if (type === "BOOKMARK") return "bookmark";
    if (type === "DELETED") this.items.delete(object.metadata.uid);
    else this.items.set(object.metadata.uid, this.source.keep?.(object) ?? object);
    return "changed";
  }

  readonly #down = (): void => this.#setCurrent(false);

  #setCurrent(current: boolean): void {
    if (this.current === current) return;
    this.current = current;
    this.#onChange();
  }
}
