import type { ClientHttp2Stream } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { keyOf, type Api, type Manifest } from "./api.ts";
import { waitFor } from "./wait.ts";

/** `now` is missing for a deletion, and `before` for a creation. */
export type Listener = (now: Manifest | undefined, before: Manifest | undefined) => void;

const versionOf = (object: Manifest): number => Number(object.metadata.resourceVersion);

/** A live copy of one collection, which outlasts API server restarts. */
export class Informer {
  readonly objects = new Map<string, Manifest>();
  private readonly api: Api;
  private readonly path: string;
  private listener: Listener = () => undefined;
  private version = 0;
  private expired = false;
  private stopped = false;
  private stream?: ClientHttp2Stream;

  constructor(api: Api, path: string) {
    this.api = api;
    this.path = path;
  }

  /** Resolves after the first list. */
  async start(listener: Listener): Promise<this> {
    this.listener = listener;
    await this.list();
    void this.follow();
    return this;
  }

  /** Resolves when everything that happened before the call has reached the listener. */
  async catchUp(): Promise<void> {
    const list = await this.api.get(this.path);
    const listed = new Set(list.items.map(keyOf));
    const newest = list.items.reduce((most: number, item: Manifest) => Math.max(most, versionOf(item)), 0);
    const isCurrent = (object: Manifest): boolean =>
      listed.has(keyOf(object)) || versionOf(object) > versionOf(list);
    await waitFor(`the watch of ${this.path}`, () => this.version >= newest && this.items().every(isCurrent));
  }

  items(): Manifest[] {
    return [...this.objects.values()];
  }

  stop(): void {
    this.stopped = true;
    this.stream?.destroy();
  }

  private async follow(): Promise<void> {
    while (!this.stopped) {
      try {
        if (this.expired) await this.list();
        if (!this.stopped) await this.watch();
      } catch {
        await sleep(200);
      }
    }
  }

  private async list(): Promise<void> {
    const list = await this.api.get(this.path);
    const fresh = new Map<string, Manifest>(list.items.map((item: Manifest) => [keyOf(item), item]));
    for (const [key, item] of fresh) this.apply(key, item);
    for (const key of this.objects.keys()) if (!fresh.has(key)) this.apply(key, undefined);
    this.version = versionOf(list);
    this.expired = false;
  }

  private watch(): Promise<void> {
    const query = `watch=1&allowWatchBookmarks=true&resourceVersion=${this.version}`;
    const stream = (this.stream = this.api.open(
      "GET",
      `${this.path}${this.path.includes("?") ? "&" : "?"}${query}`,
    ));
    return new Promise((resolve, reject) => {
      let partial = "";
      stream.on("response", (headers) => {
        if (headers[":status"] !== 200) stream.destroy(new Error(`watch refused: ${headers[":status"]}`));
      });
      stream.on("data", (chunk: string) => {
        if (stream.destroyed) return;
        const lines = (partial + chunk).split("\n");
        partial = lines.pop()!;
        for (const line of lines) this.receive(JSON.parse(line));
      });
      stream.on("error", reject).on("close", resolve).end();
    });
  }

  private receive({ type, object }: Manifest): void {
    if (type === "ERROR") {
      this.expired = true;
      return;
    }
    this.version = versionOf(object);
    if (type !== "BOOKMARK") this.apply(keyOf(object), type === "DELETED" ? undefined : object);
  }

  private apply(key: string, now: Manifest | undefined): void {
    if (now && this.objects.get(key)?.metadata.uid !== now.metadata.uid && this.objects.has(key)) {
      this.apply(key, undefined);
    }
    const before = this.objects.get(key);
    if (now) this.objects.set(key, now);
    else this.objects.delete(key);
    if (now ?? before) this.listener(now, before);
  }
}
