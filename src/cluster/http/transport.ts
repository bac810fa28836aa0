import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import type { TLSSocket } from "node:tls";
import manifest from "../../../package.json" with { type: "json" };
import { Unreadable } from "../../core/errors.ts";
import { dialer, type Dial } from "./dial.ts";
import type { Endpoint, Identity } from "./endpoint.ts";
import { Fault } from "./faults.ts";
import type { Exchange, Link, Request } from "./link.ts";
import { childOf, unlessAborted } from "../waiting.ts";

const USER_AGENT = `slipway/${manifest.version} (${process.platform}/${process.arch})`;

export interface Attempt extends Request {
  credential: Identity;
  /** How long a new connection may take to open, and the reply may be silent. */
  dialMs: number;
  silenceMs: number;
  /** `silenceMs` is for the whole reply, however steadily it arrives. */
  isWholeLimit?: boolean;
  /** A success is handed over while it is still arriving, and takes no place among the requests in flight. */
  streamed?: boolean;
  /** The longest body that is read, as sent and once unpacked. */
  mostBytes?: number;
}

export interface Reply {
  status: number;
  retryAfterMs: number;
  text: string;
  stream?: Readable;
}

export class Silence extends Fault {}

/** Makes single attempts, over a link that it opens when there is none. */
export class Transport {
  /** Called when a link that was lost has been replaced. */
  onReconnect = (): void => {};
  readonly #links = new Set<Link>();
  #latest: { cert?: string; opening: Promise<Link>; link?: Link } | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly env: NodeJS.ProcessEnv,
    private readonly lifetime: AbortSignal,
  ) {
    lifetime.addEventListener("abort", () => this.#links.forEach((link) => link.close()));
  }

  async send(attempt: Attempt, signal: AbortSignal): Promise<Reply> {
    const link = await unlessAborted(this.#link(attempt), signal);
    if (attempt.streamed) return this.#exchange(link, attempt, signal);
    await link.inFlight.enter(signal);
    try {
      return await this.#exchange(link, attempt, signal);
    } finally {
      link.inFlight.leave();
    }
  }

  async #exchange(link: Link, attempt: Attempt, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    if (!link.usable) throw new Fault("the connection closed");
    const { endpoint } = this;
    const { authorization } = attempt.credential;
    const headers = {
      accept: "application/json, */*",
      "user-agent": USER_AGENT,
      ...(endpoint.compress && !attempt.streamed && { "accept-encoding": "gzip" }),
      ...endpoint.headers,
      ...(authorization && { authorization }),
      ...attempt.headers,
    };
    const exchange = link.start({ ...attempt, path: endpoint.prefix + attempt.path, headers });
    let silent = false;
    const timer = setTimeout(() => {
      silent = true;
      exchange.cancel();
    }, attempt.silenceMs);
    const release = (): void => signal.removeEventListener("abort", exchange.cancel);
    signal.addEventListener("abort", exchange.cancel);
    let reply: Reply | undefined;
    try {
      return (reply = await receive(exchange, attempt, () => attempt.isWholeLimit || timer.refresh()));
    } catch (error) {
      throw silent ? new Silence(`no reply within ${attempt.silenceMs / 1000} s`) : error;
    } finally {
      clearTimeout(timer);
      if (reply?.stream) reply.stream.once("close", release);
      else release();
    }
  }

  #link({ credential, dialMs }: Attempt): Promise<Link> {
    const previous = this.#latest;
    const lost = previous?.link?.usable === false;
    if (previous && !lost && previous.cert === credential.cert) return previous.opening;
    const opening = this.#open(dialer(this.endpoint, credential, this.env), dialMs);
    const latest = (this.#latest = { cert: credential.cert, opening, link: undefined as Link | undefined });
    if (lost) this.onReconnect();
    opening.then(
      (link) => (latest.link = link),
      () => this.#latest === latest && (this.#latest = undefined),
    );
    return opening;
  }

  async #open(dial: Dial, dialMs: number): Promise<Link> {
    const { url } = this.endpoint;
    const [socket, { Http2Link }] = await Promise.all([
      this.#dialWithin(dialMs, dial, ["h2", "http/1.1"]),
      // Node loads its HTTP/2 while the server answers the handshake.
      new Promise((resolve) => setImmediate(resolve)).then(() => import("./http2.ts")),
    ]);
    const redial = (): Promise<Socket> => this.#dialWithin(dialMs, dial, ["http/1.1"]);
    const link =
      (socket as TLSSocket).alpnProtocol === "h2"
        ? new Http2Link(url, socket)
        : new (await import("./http1.ts")).Http1Link(url, socket, redial);
    this.#links.add(link);
    if (this.lifetime.aborted) link.close();
    return link;
  }

  async #dialWithin(ms: number, dial: Dial, protocols: string[]): Promise<Socket> {
    const dialing = childOf(this.lifetime);
    const timer = setTimeout(() => dialing.abort(new Fault(`no connection within ${ms / 1000} s`)), ms);
    try {
      return await dial(protocols, dialing.signal);
    } finally {
      clearTimeout(timer);
      dialing.abort();
    }
  }
}

async function receive(
  exchange: Exchange,
  { streamed, mostBytes }: Attempt,
  onData: () => void,
): Promise<Reply> {
  const { status, headers, body } = await exchange.response;
  const retryAfterMs = delayOf(headers["retry-after"]);
  if (streamed && status === 200) return { status, retryAfterMs, text: "", stream: body };
  const chunks: Buffer[] = [];
  const tooLong = (): Error => new Unreadable(`the reply is longer than ${mostBytes} bytes`);
  let room = mostBytes ?? Infinity;
  await new Promise((resolve, reject) => {
    const cutShort = (): void => reject(new Fault("the reply was cut short"));
    if (body.destroyed) cutShort();
    body.on("end", resolve).on("error", reject).on("close", cutShort);
    body.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      onData();
      if ((room -= chunk.length) >= 0) return;
      reject(tooLong());
      exchange.cancel();
    });
  });
  const bytes = Buffer.concat(chunks);
  if (headers["content-encoding"] !== "gzip") return { status, retryAfterMs, text: bytes.toString() };
  const { gunzipSync } = await import("node:zlib");
  try {
    return { status, retryAfterMs, text: gunzipSync(bytes, { maxOutputLength: mostBytes }).toString() };
  } catch (error) {
    throw mostBytes && error instanceof RangeError ? tooLong() : error;
  }
}

/** Retry-After is in seconds, or a date. */
function delayOf(retryAfter: string | undefined): number {
  if (!retryAfter) return 0;
  const ms = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Math.min(ms || 0, 3_600_000);
}
