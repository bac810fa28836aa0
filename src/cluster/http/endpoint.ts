import { InputError } from "../../core/errors.ts";
import type { ConnectionArgs } from "../../options/connection.ts";
import { loginOf, type Secrets } from "../secrets.ts";

export type Headers = Record<string, string | string[]>;

/** Where a server is, and how to reach and trust it. */
export interface Endpoint {
  url: URL;
  /** The URL without its login, for messages. */
  name: string;
  /** The path under which the API is served, without a closing slash. */
  prefix: string;
  ca?: string;
  verify: boolean;
  serverName?: string;
  compress: boolean;
  proxy?: { url: URL; name: string; headers: Headers };
  /** For every request. */
  headers: Headers;
}

/** Who the client says that it is. */
export interface Identity {
  authorization?: string;
  cert?: string;
  key?: string;
}

export function proxyOf(
  url: URL | undefined,
  given: ConnectionArgs["proxy_headers"],
  secrets: Secrets,
): Endpoint["proxy"] {
  if (!url) return undefined;
  const login = given?.proxy_basic_auth || loginOf(url);
  const headers = {
    ...(login && { "proxy-authorization": secrets.basic(login) }),
    ...(given?.basic_auth && { authorization: secrets.basic(given.basic_auth) }),
    ...(given?.user_agent && { "user-agent": headerValue(given.user_agent, "proxy_headers.user_agent") }),
  };
  return { url, name: `${url.protocol}//${url.host}`, headers };
}

/** Node sends a header's characters as single bytes, and the server reads those as UTF-8. */
export function headerValue(text: string, what: string): string {
  if (/\p{Cc}/u.test(text)) throw new InputError(`${what} holds a line break or another control character`);
  return Buffer.from(text).toString("latin1");
}
