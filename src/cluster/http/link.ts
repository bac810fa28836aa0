import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import type { Headers } from "./endpoint.ts";
import type { Semaphore } from "../waiting.ts";

export interface Request {
  method: string;
  path: string;
  headers: Headers;
  body?: string;
  /** Called once the server may get the request. */
  onSent?: () => void;
}

export interface Response {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** A request under way. */
export interface Exchange {
  response: Promise<Response>;
  /** Ends it at any stage: `response` rejects, or its body breaks off. */
  cancel(): void;
}

/** An HTTP/2 connection, or a pool of HTTP/1.1 connections. */
export interface Link {
  /** Bounds the requests in flight. */
  readonly inFlight: Semaphore;
  /** False once it takes no new requests. */
  readonly usable: boolean;
  start(request: Request): Exchange;
  close(): void;
}
