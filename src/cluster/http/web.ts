import { InputError, Unreadable } from "../../core/errors.ts";
import { isHttpUrl } from "../../core/text.ts";
import { readTextFile } from "../../files/text.ts";
import type { TextReply, WebRequest } from "../../ports.ts";
import { loginOf, type Secrets } from "../secrets.ts";
import { childOf } from "../waiting.ts";
import { headerValue, proxyOf, type Headers } from "./endpoint.ts";
import { Fault, faultOf } from "./faults.ts";
import { chooseProxy } from "./proxy-rules.ts";
import { Transport } from "./transport.ts";

interface Setting {
  env: NodeJS.ProcessEnv;
  secrets: Secrets;
  signal: AbortSignal;
}

interface Request extends Pick<WebRequest, "validateCerts" | "seconds" | "mostBytes"> {
  method: string;
  headers: Headers;
  body?: string;
  ca?: string;
}

/** Shorter parameters are switches such as "true", and hiding those would garble the output. */
const SHORTEST_SECRET = 8;

export async function getText(address: string, request: WebRequest, setting: Setting): Promise<TextReply> {
  const { path, query = {}, bearerToken, caCert, ...limits } = request;
  if (!isHttpUrl(address)) {
    throw new InputError("the url must look like http://host:port or https://host:port");
  }
  const url = new URL(address);
  const parameters = [...url.searchParams.values()].flatMap((value) =>
    value.length < SHORTEST_SECRET ? [] : [value, encodeURIComponent(value)],
  );
  setting.secrets.note(bearerToken, url.password, ...parameters);
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  if (path) url.pathname = url.pathname.replace(/\/+$/, "") + path;
  const login = loginOf(url);
  const authorization = bearerToken
    ? `Bearer ${headerValue(bearerToken.trim(), "the token")}`
    : login && setting.secrets.basic(login);
  const ca = caCert && (await readTextFile(caCert, "ca_cert"));
  return sendOnce(
    url,
    { ...limits, method: "GET", headers: authorization ? { authorization } : {}, ca },
    setting,
  );
}

/** One request to a server other than the API server, through the environment's proxy. */
export async function sendOnce(
  url: URL,
  request: Request,
  { env, secrets, signal }: Setting,
): Promise<TextReply> {
  const { method, body, ca, validateCerts: verify = true, seconds = 10, mostBytes = 8 << 20 } = request;
  const proxy = proxyOf(chooseProxy(url, { env }), undefined, secrets);
  const endpoint = { url, name: url.origin, prefix: "", ca, verify, compress: true, proxy, headers: {} };
  const headers = { ...request.headers, ...(body && { "content-length": `${Buffer.byteLength(body)}` }) };
  const life = childOf(signal);
  const ms = seconds * 1000;
  const timer = setTimeout(() => life.abort(new Fault(`no reply within ${seconds} s`)), ms);
  try {
    const { status, text } = await new Transport(endpoint, env, life.signal).send(
      {
        method,
        path: url.pathname + url.search,
        headers,
        body,
        credential: {},
        dialMs: ms,
        silenceMs: ms,
        mostBytes,
      },
      life.signal,
    );
    return { status, text };
  } catch (error) {
    signal.throwIfAborted();
    throw new Unreadable(`cannot read ${url.origin}: ${faultOf(life.signal.reason ?? error).message}`);
  } finally {
    clearTimeout(timer);
    life.abort();
  }
}
