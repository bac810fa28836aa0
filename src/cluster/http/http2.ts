import { connect, constants, type ClientHttp2Session } from "node:http2";
import type { Socket } from "node:net";
import { Fault } from "./faults.ts";
import type { Exchange, Link, Request, Response } from "./link.ts";
import { Semaphore } from "../waiting.ts";

const MOST_IN_FLIGHT = 50;
const WINDOW_BYTES = 4 << 20;
const PING_EVERY_MS = 2500;

export class Http2Link implements Link {
  readonly inFlight = new Semaphore(MOST_IN_FLIGHT);
  readonly #session: ClientHttp2Session;

  constructor(
    url: URL,
    private readonly socket: Socket,
  ) {
    const settings = { initialWindowSize: WINDOW_BYTES, enablePush: false };
    this.#session = connect(url.origin, { createConnection: () => socket, settings, maxSessionMemory: 64 });
    this.#session.once("connect", () => this.usable && this.#session.setLocalWindowSize(WINDOW_BYTES));
    // Each stream hears of a session's error too.
    this.#session.on("error", () => {});
    this.#keepPinging();
  }

  get usable(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  start({ method, path, headers, body, onSent }: Request): Exchange {
    const stream = this.#session.request(
      { ...headers, ":method": method, ":path": path },
      { endStream: !body },
    );
    onSent?.();
    if (body) stream.end(body);
    const response = new Promise<Response>((resolve, reject) => {
      stream.on("response", (received) =>
        resolve({ status: received[":status"] ?? 0, headers: received, body: stream }),
      );
      stream.on("error", reject);
      stream.on("close", () => reject(new Fault("the connection closed before the reply")));
    });
    const cancel = (): void => {
      if (stream.destroyed) return;
      stream.close(constants.NGHTTP2_CANCEL);
      stream.destroy();
    };
    return { response, cancel };
  }

  close(error?: Error): void {
    this.#session.destroy(error);
    this.socket.destroy();
  }

  /** A connection that died without a word would otherwise leave its watches waiting for ever. */
  #keepPinging(): void {
    let [bytesRead, quietRounds] = [0, 0];
    const timer = setInterval(() => {
      if (this.#session.destroyed) return clearInterval(timer);
      quietRounds = this.socket.bytesRead === bytesRead ? quietRounds + 1 : 0;
      bytesRead = this.socket.bytesRead;
      if (quietRounds === 1 && this.usable) this.#session.ping(() => {});
      if (quietRounds === 3) this.close(new Fault("the connection went silent"));
    }, PING_EVERY_MS).unref();
  }
}
