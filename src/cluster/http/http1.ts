import { Agent, request } from "node:http";
import type { Socket } from "node:net";
import type { Exchange, Link, Request, Response } from "./link.ts";
import { Semaphore } from "../waiting.ts";

const MOST_IN_FLIGHT = 8;

export class Http1Link implements Link {
  readonly inFlight = new Semaphore(MOST_IN_FLIGHT);
  usable = true;
  readonly #agent = new Agent({ keepAlive: true, maxFreeSockets: MOST_IN_FLIGHT });
  #spare: Socket | undefined;

  /** `first` is the socket on which the server declined HTTP/2. */
  constructor(
    private readonly url: URL,
    first: Socket,
    dial: () => Promise<Socket>,
  ) {
    this.#spare = first;
    const createConnection = (_: unknown, done: (error: unknown, socket?: Socket) => void): void => {
      const spare = this.#spare;
      this.#spare = undefined;
      (spare?.writable ? Promise.resolve(spare) : dial()).then((socket) => done(null, socket), done);
    };
    Object.assign(this.#agent, { createConnection });
  }

  start({ method, path, headers, body, onSent }: Request): Exchange {
    const outgoing = request({
      agent: this.#agent,
      method,
      path,
      headers: { ...headers, host: this.url.host },
    });
    let abandon: (reason: Error) => void;
    const response = new Promise<Response>((resolve, reject) => {
      abandon = reject;
      outgoing.on("socket", () => onSent?.());
      outgoing.on("response", (reply) =>
        resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }),
      );
      outgoing.on("error", reject);
    });
    // With a string for a body, Node would encode the headers' bytes a second time.
    outgoing.end(body && Buffer.from(body));
    const cancel = (): void => {
      outgoing.destroy();
      abandon(new Error("cancelled"));
    };
    return { response, cancel };
  }

  close(): void {
    this.usable = false;
    this.#spare?.destroy();
    this.#agent.destroy();
  }
}
