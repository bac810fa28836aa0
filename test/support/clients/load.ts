import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { askEtcd } from "../../sandbox/etcd.ts";

const REQUESTS_A_SECOND = 100;
const WRITES_A_SECOND = 10;
/** For one request, and for one write. */
const PATIENCE_MS = 3000;
const ATTEMPT_MS = 500;
/** No load outlasts this, whatever becomes of its caller. */
const LONGEST_MS = 15 * 60_000;

export interface Loss {
  /** The Service, or "etcd". */
  to: string;
  /** Seconds since the load began. */
  at: number;
}

export interface Tally {
  sent: number;
  lost: Loss[];
}

/** Such as "lone 31 (9.2 to 14.0 s)", for each that lost any. */
export function whoLost(...tallies: Tally[]): string[] {
  const lost = tallies.flatMap((tally) => tally.lost);
  return [...new Set(lost.map(({ to }) => to))].map((name) => {
    const times = lost.filter(({ to }) => to === name).map(({ at }) => at);
    return `${name} ${times.length} (${Math.min(...times).toFixed(1)} to ${Math.max(...times).toFixed(1)} s)`;
  });
}

/** Calls `send` at a steady rate, whether or not earlier calls have ended. What it returns stops that. */
function steadily(rate: number, targets: string[], send: (to: string, index: number) => Promise<unknown>) {
  const startedAt = Date.now();
  const lost: Loss[] = [];
  const calls: Promise<unknown>[] = [];
  const timer = setInterval(() => {
    const at = Date.now();
    if (at - startedAt > LONGEST_MS) return clearInterval(timer);
    while (calls.length < ((at - startedAt) * rate) / 1000) {
      const to = targets[calls.length % targets.length]!;
      calls.push(send(to, calls.length).catch(() => lost.push({ to, at: (at - startedAt) / 1000 })));
    }
  }, 1000 / rate).unref();
  return async (): Promise<Tally> => {
    clearInterval(timer);
    await Promise.all(calls);
    return { sent: calls.length, lost };
  };
}

/** Asks the Services in turn, each time on a new connection, with no retry. */
export function startRequests(urls: Record<string, string>): () => Promise<Tally> {
  return steadily(REQUESTS_A_SECOND, Object.keys(urls), async (service) => {
    const request = get(urls[service]!, { agent: false, signal: AbortSignal.timeout(PATIENCE_MS) });
    const [response] = (await once(request, "response")) as [IncomingMessage];
    const pod = await text(response);
    if (!pod.startsWith(service)) throw new Error(`answered ${response.statusCode} ${pod}`);
  });
}

const base64 = (plain: string): string => Buffer.from(plain).toString("base64");

/** Writes new keys. Like etcd's own client, it goes on to another member until a write's time is up. */
export function startWrites(members: string[]): () => Promise<Tally> {
  const stop = steadily(WRITES_A_SECOND, ["etcd"], async (_, index) => {
    const deadline = Date.now() + PATIENCE_MS;
    for (let turn = index; Date.now() < deadline; turn++) {
      const ms = Math.max(1, Math.min(ATTEMPT_MS, deadline - Date.now()));
      const put = askEtcd(members[turn % members.length]!, "/v3/kv/put", { key: base64(`k${index}`) }, ms);
      if (await put.catch(() => sleep(20))) return;
    }
    throw new Error("no member stored it in time");
  });
  return async () => {
    const { sent, lost } = await stop();
    const range = { key: base64("k"), range_end: base64("l"), count_only: true };
    const { count } = await Promise.any(
      members.map((member) => askEtcd(member, "/v3/kv/range", range, 20_000)),
    );
    if (Number(count) < sent - lost.length)
      throw new Error(`etcd confirmed more writes than its ${count} keys`);
    return { sent, lost };
  };
}
