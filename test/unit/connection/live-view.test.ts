import fc from "fast-check";
import { PassThrough } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WatchedList } from "../../../src/cluster/api/live-view.ts";
import { systemClock } from "../../../src/run/context.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] }));
afterEach(() => void vi.useRealTimers());

/** A server's history of changes, with lists that take 100 ms to arrive. */
class History {
  readonly requests: string[] = [];
  readonly objects = new Map<string, any>();
  swallowsWatches = false;
  stream = new PassThrough();
  private readonly lines: string[] = [];

  change(uid: string, type = "MODIFIED"): void {
    const object = { metadata: { uid, name: "é", resourceVersion: String(this.lines.length + 1) } };
    if (type === "DELETED") this.objects.delete(uid);
    else this.objects.set(uid, object);
    this.lines.push(`${JSON.stringify({ type, object })}\n`);
    this.deliver(this.lines.slice(-1));
  }

  async list() {
    const listing = { items: [...this.objects.values()], resourceVersion: String(this.lines.length) };
    this.requests.push("list");
    await new Promise((resolve) => setTimeout(resolve, 100));
    return listing;
  }

  async watch(from: string, signal: AbortSignal) {
    const stream = (this.stream = new PassThrough());
    this.requests.push("watch");
    signal.addEventListener("abort", () => stream.destroy());
    this.deliver(this.lines.slice(Number(from)));
    return stream;
  }

  async open(onChange = () => {}) {
    const opening = WatchedList.open<any>(this, onChange, systemClock, new AbortController().signal);
    await vi.advanceTimersByTimeAsync(100);
    return opening;
  }

  private deliver(lines: string[]): void {
    if (this.swallowsWatches || !this.stream.writable) return;
    for (const byte of Buffer.from(lines.join(""))) this.stream.write(Buffer.of(byte));
  }
}

test("a view keeps up where every watch is silent", async () => {
  const history = new History();
  history.swallowsWatches = true;
  const view = await history.open();
  history.change("a");
  await vi.advanceTimersByTimeAsync(10_000);
  expect([...view.items.keys()]).toEqual(["a"]);
});

test("a quiet view stays current and cheap, and leaves no timer when closed", async () => {
  const [history, onChange] = [new History(), vi.fn()];
  const view = await history.open(onChange);
  await vi.advanceTimersByTimeAsync(600_000);
  expect(history.requests.length).toBeLessThan(50);
  expect(onChange).not.toHaveBeenCalled();
  view.close();
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(0);
});

test("amid changes, refreshes and broken watches, a view never goes back and ends up right", async () => {
  const act = fc.constantFrom("change", "change", "delete", "refresh", "cut", "expire");
  const story = fc.array(fc.tuple(act, fc.constantFrom("a", "b"), fc.integer({ min: 0, max: 150 })), {
    size: "medium",
    maxLength: 30,
  });
  const property = fc.asyncProperty(story, async (steps) => {
    const history = new History();
    const versions: number[] = [];
    const view = await history.open(() =>
      versions.push(Number(view.items.get("a")?.metadata.resourceVersion)),
    );
    for (const [act, uid, ms] of steps) {
      if (act === "change" || act === "delete")
        history.change(uid, act === "delete" ? "DELETED" : "MODIFIED");
      else if (act === "refresh") void view.refresh();
      else if (history.stream.writable)
        history.stream.end(act === "cut" ? '{"type": "MOD' : '{"type": "ERROR"}\n');
      await vi.advanceTimersByTimeAsync(ms);
    }
    await vi.advanceTimersByTimeAsync(2900);

    expect(view.items).toEqual(history.objects);
    expect(view.current).toBe(true);
    expect(versions.filter(Boolean)).toEqual(versions.filter(Boolean).sort((a, b) => a - b));
    view.close();
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});
