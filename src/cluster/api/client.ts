import type { Readable } from "node:stream";
import { InputError, Stopped, Unreadable } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";
import { parseJson } from "../../core/text.ts";
import type { Credential, CredentialSetting } from "../auth/credential.ts";
import type { Credentials } from "../auth/credentials.ts";
import { Fault, faultOf } from "../http/faults.ts";
import { Silence, Transport, type Reply } from "../http/transport.ts";
import { backoff, sleep, unlessAborted } from "../waiting.ts";
import { Refusal } from "./refusal.ts";
import { WarmUp } from "./warm-up.ts";

export interface Call {
  method: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  body?: object;
  contentType?: string;
  accept?: string;
  streamed?: boolean;
  /** The reply's status and text are the answer, unless the API server wants credentials or a pause. */
  raw?: boolean;
  mostBytes?: number;
  /** The path may not be served at all, which the server says with a bare 404. */
  mayBeUnserved?: boolean;
  /** A webhook that cannot be reached is an answer for the caller, not a fault. */
  reportsWebhookOutage?: boolean;
  /** An attempt is on its way. */
  onSent?: () => void;
  /** That attempt was refused, so it has stored nothing. */
  onRefused?: () => void;
  onFault?: () => void;
  /** Asked before each further attempt. True ends the call as a success. */
  isDone?: () => Promise<boolean>;
}

export interface ClientSetting extends CredentialSetting {
  /** For how long a server that has never answered is tried. */
  patienceMs: number;
  /** Takes a line for each request. */
  trace?: (line: string) => void;
}

/** What a call has been through. */
interface History {
  startedAt?: number;
  failures: number;
  silences: number;
  unauthorized: number;
  doubts: number;
  retryAfterMs: number;
}

const SILENCE_MS = 15_000;
/** A token that worked until now may be in the middle of its rotation. These tries take about 2 s. */
const TRIES_DURING_ROTATION = 5;
/** Ends the benefit of the doubt for a server that hangs up after every refusal. */
const MOST_DOUBTS = 15;

/** Sees a call through passing faults, until it has an answer or its signal is aborted. */
export class Client {
  readonly #credentials: Credentials;
  readonly #transport: Transport;
  readonly #warmUp: WarmUp;
  #hasAnswered = false;
  #hasSucceeded = false;

  constructor(
    credentials: Credentials,
    private readonly setting: ClientSetting,
    readonly contextName: string | undefined,
  ) {
    this.#credentials = credentials;
    this.#transport = new Transport(setting.endpoint, setting.machine.env, setting.lifetime);
    this.#warmUp = new WarmUp(setting.clock, () => this.#askReadiness());
    this.#transport.onReconnect = () => this.#hasSucceeded && this.#warmUp.connectionLost();
  }

  /** Resolves with the reply's JSON, or with its stream. */
  async call(call: Call, signal: AbortSignal): Promise<object | Readable> {
    const history: History = { failures: 0, silences: 0, unauthorized: 0, doubts: 0, retryAfterMs: 0 };
    let fault: Fault | undefined;
    try {
      for (;;) {
        const outcome = await this.#attempt(call, history, signal);
        if (!(outcome instanceof Fault)) return outcome;
        fault = outcome;
        call.onFault?.();
        await sleep(this.setting.clock, this.#pauseAfter(fault, history), signal);
        if (await call.isDone?.()) return {};
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      const reason: unknown = signal.reason;
      if (!fault || !(reason instanceof Stopped)) throw reason;
      throw new Stopped(
        reason.by,
        `${reason.message}; the last fault at ${this.#server} was: ${fault.message}`,
      );
    }
  }

  get url(): string {
    return this.setting.endpoint.name;
  }

  get #server(): string {
    const { name, proxy } = this.setting.endpoint;
    return proxy ? `${name} (through the proxy ${proxy.name})` : name;
  }

  #pauseAfter(fault: Fault, history: History): number {
    const pause = Math.max(backoff(history.failures++), history.retryAfterMs);
    history.retryAfterMs = 0;
    if (this.#hasAnswered) return pause;
    const left = (history.startedAt ?? 0) + this.setting.patienceMs - this.setting.clock.now();
    if (left > 0 && !fault.lasting) return Math.min(pause, left);
    throw new InputError(`cannot reach the API server at ${this.#server}: ${fault.message}`);
  }

  async #attempt(call: Call, history: History, signal: AbortSignal): Promise<object | Readable | Fault> {
    signal.throwIfAborted();
    const credential = await unlessAborted(this.#credentials.current(), signal);
    const sentAt = this.setting.clock.now();
    history.startedAt ??= sentAt;
    let reply: Reply;
    try {
      reply = await this.#send(call, credential, history.silences, signal);
    } catch (error) {
      if (signal.aborted || error instanceof InputError || error instanceof Unreadable) throw error;
      if (error instanceof Silence) history.silences++;
      const wasDown = (error as NodeJS.ErrnoException).code === "ECONNREFUSED";
      if (this.#hasSucceeded || wasDown) this.#warmUp.connectionLost();
      return faultOf(error);
    }
    this.#hasAnswered = true;
    this.#warmUp.answered(reply.status);
    const answer = { status: reply.status, text: reply.text };
    if (reply.status >= 200 && reply.status < 300) return call.raw ? answer : this.#success(reply);

    const refusal = new Refusal(reply.status, reply.text, this.setting.secrets);
    const isAboutUs = refusal.explained && [401, 403, 429].includes(reply.status);
    if (call.raw && !isAboutUs) return answer;
    if (reply.status < 500 || refusal.isVerdict || refusal.isWebhookDown) call.onRefused?.();
    if (refusal.isVerdict || (refusal.isWebhookDown && call.reportsWebhookOutage)) throw refusal;
    history.retryAfterMs = reply.retryAfterMs;
    // A load balancer with nothing behind it: the server may be restarting.
    if (reply.status >= 502 && !refusal.explained) this.#warmUp.connectionLost();
    const fault = new Fault(refusal.explained ? `${reply.status} ${refusal.message}` : refusal.message);
    if (refusal.mayPass) return fault;
    if (reply.status === 401 && (await this.#renews(credential, history, signal))) return fault;
    const mayDoubt = history.doubts++ < MOST_DOUBTS;
    if (mayDoubt && (await unlessAborted(this.#warmUp.doubts(reply.status, sentAt), signal))) return fault;
    if (reply.status === 401) {
      throw new InputError(
        `the API server at ${this.#server} did not accept ${credential.source}: 401 Unauthorized`,
      );
    }
    if (call.raw) return answer;
    // Only the API server's own word may pass for "there is no such object".
    const isStray = reply.status < 400 || (reply.status === 404 && !call.mayBeUnserved);
    if (!refusal.explained && (isStray || (reply.status === 400 && !this.#hasSucceeded))) {
      return this.#notKubernetes(refusal.message);
    }
    throw refusal;
  }

  async #send(call: Call, credential: Credential, silences: number, signal: AbortSignal): Promise<Reply> {
    const { method, path, streamed, mostBytes, onSent, contentType = "application/json" } = call;
    const body = call.body && JSON.stringify(call.body);
    // Patience ends the retries, but one attempt gets the time that a distant, busy server needs.
    const atLeast = (least: number, most: number): number =>
      this.#hasAnswered ? most : Math.min(most, Math.max(least, this.setting.patienceMs));
    const limitMs = (this.setting.args.request_timeout ?? 0) * 1000;
    const silenceMs = limitMs || atLeast(8000, SILENCE_MS) * Math.min(4, 1 + silences);
    const dialMs = limitMs || atLeast(3000, 10_000);
    const headers = {
      ...(call.accept && { accept: call.accept }),
      ...(body && { "content-type": contentType, "content-length": `${Buffer.byteLength(body)}` }),
    };
    const { clock, trace, secrets } = this.setting;
    const sentAt = clock.now();
    const note = (outcome: string): void =>
      trace?.(secrets.hideIn(`${method} ${this.url}${path} ${outcome} in ${clock.now() - sentAt} ms`));
    try {
      const reply = await this.#transport.send(
        {
          method,
          path,
          headers,
          body,
          streamed,
          mostBytes,
          onSent,
          credential,
          dialMs,
          silenceMs,
          isWholeLimit: limitMs > 0,
        },
        signal,
      );
      note(String(reply.status));
      return reply;
    } catch (error) {
      note(signal.aborted ? "cancelled" : `failed (${faultOf(error).message})`);
      throw error;
    }
  }

  #success({ status, text, stream }: Reply): object | Readable | Fault {
    const value = stream ?? parseJson(text);
    if (!isMapping(value)) {
      // HTTP/2 does not always show that a reply broke off.
      if (text === "" || text.startsWith("{")) return new Fault("the reply was cut short");
      return this.#notKubernetes(`HTTP ${status} with something other than JSON`);
    }
    this.#hasSucceeded = true;
    return value;
  }

  #notKubernetes(what: string): Fault {
    if (this.#hasSucceeded) return new Fault(what);
    throw new InputError(`${this.#server} does not answer as a Kubernetes API server: ${what}`);
  }

  async #renews(refused: Credential, history: History, signal: AbortSignal): Promise<boolean> {
    const tries = this.#hasSucceeded && !refused.fromPlugin ? TRIES_DURING_ROTATION : 1;
    if (history.unauthorized++ >= tries) return false;
    await unlessAborted(this.#credentials.renew(refused), signal);
    return true;
  }

  async #askReadiness(): Promise<number> {
    try {
      const credential = await this.#credentials.current();
      return (await this.#send({ method: "GET", path: "/readyz" }, credential, 0, this.setting.lifetime))
        .status;
    } catch {
      return 503;
    }
  }
}
