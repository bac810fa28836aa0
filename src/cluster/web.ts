import { InputError, Unreadable } from "../core/errors.ts";
import { readTextFile } from "../files/text.ts";
import type { TextReply, WebRequest } from "../ports.ts";
import { headerValue, proxyOf, type Endpoint } from "./endpoint.ts";
import { Fault, faultOf } from "./faults.ts";
import { chooseProxy } from "./proxy-rules.ts";
import { loginOf, type Secrets } from "./secrets.ts";
import { Transport } from "./transport.ts";
import { childOf } from "./waiting.ts";

interface Setting {
  env: NodeJS.ProcessEnv;
  secrets: Secrets;
  signal: AbortSignal;
}

/** Shorter parameters are switches such as "true", and hiding those would garble the output. */
const SHORTEST_SECRET = 8;

/** One GET of a user's URL, over the same proxies and authorities as the API server's requests. */
export async function getText(address: string, request: WebRequest, setting: Setting): Promise<TextReply> {
  const { seconds = 10, mostBytes = 8 << 20 } = request;
  const { env, secrets, signal } = setting;
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new InputError("the url must look like http://host:port or https://host:port");
  }
  const url = new URL(address);
  secrets.note(
    request.bearerToken,
    url.password,
    ...[...url.searchParams.values()].filter((value) => value.length >= SHORTEST_SECRET),
  );
  const endpoint = await endpointAt(url, request, setting);
  for (const [key, value] of Object.entries(request.query ?? {})) url.searchParams.set(key, value);
  const path = (request.path ? url.pathname.replace(/\/+$/, "") + request.path : url.pathname) + url.search;

  const life = childOf(signal);
  const ms = seconds * 1000;
  const timer = setTimeout(() => life.abort(new Fault(`no reply within ${seconds} s`)), ms);
  try {
    const { status, text } = await new Transport(endpoint, env, life.signal).send(
      {
        method: "GET",
        path,
        headers: {},
        credential: { source: "the url" },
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

async function endpointAt(url: URL, request: WebRequest, { env, secrets }: Setting): Promise<Endpoint> {
  const { bearerToken, caCert, validateCerts = true } = request;
  const login = loginOf(url);
  const authorization = bearerToken
    ? `Bearer ${headerValue(bearerToken.trim(), "the token")}`
    : login && secrets.basic(login);
  return {
    url,
    name: url.origin,
    prefix: "",
    ca: caCert && (await readTextFile(caCert, "ca_cert")),
    verify: validateCerts,
    compress: true,
    proxy: proxyOf(chooseProxy(url, { env }), undefined, secrets),
    headers: authorization ? { authorization } : {},
  };
}
