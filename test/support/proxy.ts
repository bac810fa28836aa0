import { once } from "node:events";
import { readFileSync } from "node:fs";
import { STATUS_CODES, type IncomingMessage, type ServerResponse } from "node:http";
import * as http2 from "node:http2";
import * as https from "node:https";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { KeyPair } from "../sandbox/certificates.ts";
import { currentSandbox } from "../sandbox/sandbox.ts";
import { waitFor } from "../sandbox/wait.ts";
import { anyRequest, failure, type Answer, type Fault, type Matcher, type ProxiedRequest } from "./faults.ts";

export interface ProxyOptions {
  http1Only?: boolean;
  /** Serves the API under this path, such as "/k8s/clusters/one". */
  basePath?: string;
  /** By default, the API server's own certificate. */
  certificate?: KeyPair;
}

/** A rule applies to one request, unless `times` says otherwise. */
interface Repeat {
  times?: number;
}

interface Rule {
  stage: "before" | "after";
  matches: Matcher;
  left: number;
  act(request: ProxiedRequest): Fault | undefined | Promise<Fault | undefined>;
}

interface OpenWatch {
  request: ProxiedRequest;
  response: ServerResponse;
  silent: boolean;
}

const HOP_HEADERS = /^(:|host$|connection$|keep-alive$|transfer-encoding$|te$|upgrade$)/;
const endToEnd = (headers: object) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));
const portOf = (server: Server): number => (server.address() as AddressInfo).port;

/** Stands between the product and the API server, to watch and to misbehave. It passes tokens on, not certificates. */
export class FaultProxy {
  url = "";
  /** A kubeconfig that leads through the proxy; `cluster.proxy()` sets it. */
  kubeconfig = "";
  readonly requests: ProxiedRequest[] = [];
  /** TCP connections accepted so far. */
  connections = 0;
  /** Watches do not count. */
  inFlight = 0;
  maxInFlight = 0;
  private rules: Rule[] = [];
  private readonly watches = new Set<OpenWatch>();
  /** The client's socket, by our socket to the TLS server behind it. */
  private readonly links = new Map<Socket, Socket>();
  private readonly sandbox = currentSandbox();
  private readonly basePath: string;
  private readonly tls: Server;
  private readonly front = createServer({ noDelay: true }, (client) => this.link(client));
  private upstream?: http2.ClientHttp2Session;
  private hookError: unknown;

  static async start(options: ProxyOptions = {}): Promise<FaultProxy> {
    const proxy = new FaultProxy(options);
    for (const server of [proxy.tls, proxy.front]) await once(server.listen(0, "127.0.0.1"), "listening");
    proxy.url = `https://127.0.0.1:${portOf(proxy.front)}${proxy.basePath}`;
    return proxy;
  }

  private constructor({ http1Only, basePath = "", certificate }: ProxyOptions) {
    const { cert, key } = certificate ?? this.sandbox.serving;
    const options = { cert: readFileSync(cert), key: readFileSync(key), allowHTTP1: true, noDelay: true };
    this.basePath = basePath;
    this.tls = http1Only ? https.createServer(options) : http2.createSecureServer(options);
    this.tls.on("request", (incoming: IncomingMessage, response: ServerResponse) => {
      this.serve(incoming, response).catch(() => response.destroy());
    });
  }

  /** Runs `action` first, and holds the request back until it is done. */
  before(matches: Matcher, action: (request: ProxiedRequest) => unknown, repeat?: Repeat): void {
    this.add("before", matches, async (request) => void (await action(request)), repeat);
  }

  /** Runs `action` once the server has answered, and holds the reply back until it is done. */
  after(matches: Matcher, action: (request: ProxiedRequest) => unknown, repeat?: Repeat): void {
    this.add("after", matches, async (request) => void (await action(request)), repeat);
  }

  answer(matches: Matcher, answer: Answer, repeat?: Repeat): void {
    this.add("before", matches, () => answer, repeat);
  }

  drop(matches: Matcher, repeat?: Repeat): void {
    this.add("before", matches, () => "drop", repeat);
  }

  loseReply(matches: Matcher, repeat?: Repeat): void {
    this.add("before", matches, () => "lose-reply", repeat);
  }

  hang(matches: Matcher, repeat?: Repeat): void {
    this.add("before", matches, () => "hang", repeat);
  }

  /** Lets `choose` pick a fault, or none, for every request. */
  intercept(choose: Rule["act"]): void {
    this.add("before", anyRequest, choose, { times: Infinity });
  }

  clearRules(): void {
    this.rules = [];
  }

  /** Waits until `count` matching requests have arrived, earlier ones included. */
  async waitFor(matches: Matcher, count = 1): Promise<void> {
    await waitFor(`${count} matching requests`, () => this.requests.filter(matches).length >= count);
  }

  openWatches(matches: Matcher = anyRequest): number {
    return this.watching(matches).length;
  }

  /** Ends open watches cleanly, as the server does when one times out. */
  cutWatches(matches: Matcher = anyRequest): void {
    for (const watch of this.watching(matches)) this.endWatch(watch, "");
  }

  /** Ends open watches with a 410 Gone event. */
  expireWatches(matches: Matcher = anyRequest): void {
    const event = { type: "ERROR", object: failure(410, "too old resource version", "Expired") };
    for (const watch of this.watching(matches)) this.endWatch(watch, `${JSON.stringify(event)}\n`);
  }

  /** Open watches stay open and never deliver again. The connection still answers pings. */
  silenceWatches(matches: Matcher = anyRequest): void {
    for (const watch of this.watching(matches)) watch.silent = true;
  }

  dropConnections(): void {
    for (const client of this.links.values()) client.destroy();
  }

  /** Open connections swallow every byte, as behind a dead load balancer. New ones work. */
  freezeConnections(): void {
    for (const [inner, client] of this.links) {
      client.unpipe(inner).resume();
      inner.unpipe(client).resume();
    }
  }

  /** Throws what a hook threw, if one did. */
  close(): void {
    this.front.close();
    this.tls.close();
    this.dropConnections();
    this.upstream?.destroy();
    if (this.hookError) throw this.hookError;
  }

  private link(client: Socket): void {
    const inner = connect({ port: portOf(this.tls), host: "127.0.0.1", noDelay: true });
    const unlink = (): void => {
      this.links.delete(inner);
      inner.destroy();
      client.destroy();
    };
    this.connections++;
    this.links.set(inner, client);
    client.on("error", unlink).on("close", unlink).pipe(inner).on("error", unlink).pipe(client);
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const port = incoming.socket.remotePort;
    const cut = (): void => void [...this.links].find(([inner]) => inner.localPort === port)?.[1].destroy();
    const url = new URL(incoming.url!, this.url);
    const isWatch = ["1", "true"].includes(url.searchParams.get("watch") ?? "");
    let isOpen = true;
    response.once("close", () => (isOpen = false));
    if (!isWatch) {
      this.maxInFlight = Math.max(this.maxInFlight, ++this.inFlight);
      response.once("close", () => this.inFlight--);
    }
    const request: ProxiedRequest = {
      method: incoming.method!,
      path: url.pathname.slice(this.basePath.length),
      query: url.searchParams,
      headers: incoming.headers,
      httpVersion: incoming.httpVersion,
      isWatch,
      receivedAt: Date.now(),
      body: await text(incoming),
    };
    this.requests.push(request);
    const fault = url.pathname.startsWith(this.basePath)
      ? await this.apply("before", request)
      : { status: 404 };
    if (fault === "hang" || (isWatch && !isOpen)) return;
    if (fault === "drop") return cut();
    if (typeof fault === "object") return send(response, request, fault);

    const reply = this.forward(request, url.search);
    if (isWatch) response.once("close", () => reply.destroy());
    const [headers] = await headersOf(reply).catch(() => []);
    if (!headers) return cut();
    request.status = Number(headers[":status"]);
    await this.apply("after", request);
    if (fault === "lose-reply" || !isOpen) return void (reply.destroy(), cut());
    response.writeHead(request.status, endToEnd(headers));
    if (isWatch) this.relay(reply, { request, response, silent: false });
    else reply.on("error", cut).pipe(response);
  }

  private forward({ method, path, headers, body }: ProxiedRequest, search: string): http2.ClientHttp2Stream {
    if (!this.upstream || this.upstream.closed || this.upstream.destroyed) {
      this.upstream = http2.connect(this.sandbox.server, { ca: readFileSync(this.sandbox.authority.cert) });
      this.upstream.on("error", () => undefined);
    }
    const sent = { ...endToEnd(headers), ":method": method, ":path": path + search };
    return this.upstream
      .request(sent, { endStream: false })
      .on("error", () => undefined)
      .end(body);
  }

  /** Passes on whole lines only, so that an injected event never lands within another. */
  private relay(reply: http2.ClientHttp2Stream, watch: OpenWatch): void {
    let partial = "";
    this.watches.add(watch);
    watch.response.once("close", () => this.watches.delete(watch)).write("");
    reply.setEncoding("utf8").on("data", (chunk: string) => {
      const received = partial + chunk;
      const end = received.lastIndexOf("\n") + 1;
      partial = received.slice(end);
      if (!watch.silent && end > 0) watch.response.write(received.slice(0, end));
    });
    reply.on("close", () => watch.silent || this.endWatch(watch, partial));
  }

  private endWatch(watch: OpenWatch, last: string): void {
    watch.silent = true;
    if (this.watches.delete(watch)) watch.response.end(last);
  }

  private watching(matches: Matcher): OpenWatch[] {
    return [...this.watches].filter(({ request }) => matches(request));
  }

  private add(stage: Rule["stage"], matches: Matcher, act: Rule["act"], { times = 1 }: Repeat = {}): void {
    this.rules.push({ stage, matches, act, left: times });
  }

  private async apply(stage: Rule["stage"], request: ProxiedRequest): Promise<Fault | undefined> {
    try {
      for (const rule of [...this.rules]) {
        if (rule.stage !== stage || rule.left <= 0 || !rule.matches(request)) continue;
        rule.left--;
        const fault = await rule.act(request);
        if (fault) return fault;
      }
    } catch (error) {
      this.hookError ??= error;
    }
    return undefined;
  }
}

function headersOf(reply: http2.ClientHttp2Stream): Promise<[http2.IncomingHttpHeaders]> {
  return new Promise((resolve, reject) =>
    reply.on("response", (headers) => resolve([headers])).on("close", reject),
  );
}

function send(response: ServerResponse, request: ProxiedRequest, answer: Answer): void {
  const { status, retryAfter, body = failure(status, STATUS_CODES[status] ?? "") } = answer;
  request.status = status;
  response.writeHead(status, {
    "content-type": typeof body === "string" ? "text/plain" : "application/json",
    ...(retryAfter !== undefined && { "retry-after": String(retryAfter) }),
    ...answer.headers,
  });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}
