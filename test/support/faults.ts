import type { IncomingHttpHeaders } from "node:http";
import type { Manifest } from "../sandbox/api.ts";

export interface ProxiedRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
  httpVersion: string;
  isWatch: boolean;
  receivedAt: number;
  /** What the API server, or the proxy in its place, answered. */
  status?: number;
}

export interface Answer {
  status: number;
  /** Text is sent as it is, and an object as JSON. By default, a Status. */
  body?: string | Manifest;
  retryAfter?: number;
  headers?: Record<string, string>;
}

/**
 * `drop` cuts the connection and forwards nothing. `lose-reply` cuts it once the server has answered.
 * `hang` neither forwards nor answers.
 */
export type Fault = Answer | "drop" | "lose-reply" | "hang";

export type Matcher = (request: ProxiedRequest) => boolean;

export const anyRequest: Matcher = () => true;
export const anyWrite: Matcher = ({ method, path }) => method !== "GET" && !path.endsWith("reviews");
export const anyEviction: Matcher = ({ path }) => path.endsWith("/eviction");

export const evictionOf =
  ({ metadata }: Manifest): Matcher =>
  ({ path }) =>
    path.endsWith(`/namespaces/${metadata.namespace}/pods/${metadata.name}/eviction`);

/** `plural` as in the URL: "pods", "poddisruptionbudgets". */
export const listOf =
  (plural: string): Matcher =>
  ({ method, path, isWatch }) =>
    method === "GET" && !isWatch && path.endsWith(`/${plural}`);

export const watchOf =
  (plural: string): Matcher =>
  ({ path, isWatch }) =>
    isWatch && path.endsWith(`/${plural}`);

export const requestTo =
  (method: string, path: string | RegExp): Matcher =>
  (request) =>
    request.method === method &&
    (typeof path === "string" ? request.path.includes(path) : path.test(request.path));

export const failure = (code: number, message: string, reason?: string): Manifest => ({
  apiVersion: "v1",
  kind: "Status",
  status: "Failure",
  message,
  reason,
  code,
});
