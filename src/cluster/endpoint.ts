import { InputError } from "../core/errors.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import type { Fields } from "./fields.ts";
import { readPem } from "./pem.ts";
import { isServerOf, type Profile } from "./profile.ts";
import { chooseProxy } from "./proxy-rules.ts";
import { loginOf, type Secrets } from "./secrets.ts";

export type Headers = Record<string, string | string[]>;

/** Where the API server is, and how to reach and trust it. */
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

export async function endpointOf(
  { cluster, user }: Profile,
  args: ConnectionArgs,
  env: NodeJS.ProcessEnv,
  secrets: Secrets,
): Promise<Endpoint> {
  const url = serverOf(cluster, args);
  const prefix = url.pathname.replace(/\/+$/, "");
  const insecure = !args.ca_cert && cluster.flag("insecure-skip-tls-verify");
  if (insecure && args.validate_certs === undefined && hasAuthority(cluster)) {
    throw cluster.error("it has both a certificate authority and insecure-skip-tls-verify; remove one");
  }
  const verify = args.validate_certs ?? !insecure;
  const needsAuthority = verify && url.protocol === "https:";
  const proxy = chooseProxy(url, {
    named: args.proxy || cluster.text("proxy-url"),
    except: args.no_proxy,
    env,
  });
  const login = loginOf(url);
  return {
    url,
    name: url.origin + prefix,
    prefix,
    ca: needsAuthority ? await readPem("certificate-authority", args.ca_cert, cluster) : undefined,
    verify,
    serverName: args.host && !isServerOf(cluster, args.host) ? undefined : cluster.text("tls-server-name"),
    compress: !cluster.flag("disable-compression"),
    proxy: proxyOf(proxy, args.proxy_headers, secrets),
    headers: { ...(login && { authorization: secrets.basic(login) }), ...impersonation(user, args) },
  };
}

function hasAuthority(cluster: Fields): boolean {
  return cluster.has("certificate-authority") || cluster.has("certificate-authority-data");
}

export function serverOf(cluster: Fields, { host }: ConnectionArgs): URL {
  const server = (host || cluster.text("server"))?.trim();
  if (!server) throw cluster.error("it has no server");
  const full = server.includes("://") ? server : `https://${server}`;
  if (/^https?:\/\//i.test(full) && URL.canParse(full)) return new URL(full);
  const problem = "must be a URL such as https://api.example.com:6443";
  throw host ? new InputError(`host ${problem}`) : cluster.error(`server ${problem}`);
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

function impersonation(user: Fields, args: ConnectionArgs): Headers {
  const extra = user.child("as-user-extra");
  const [name, uid] = [args.impersonate_user || user.text("as"), user.text("as-uid")];
  const lists: [string, string[]][] = [
    ["user", name ? [name] : []],
    ["uid", uid ? [uid] : []],
    ["group", args.impersonate_groups?.length ? args.impersonate_groups : user.texts("as-groups")],
    ...Object.keys(extra.values).map((key): [string, string[]] => [
      `extra-${encodeURIComponent(key).replace(/[()]/g, (bracket) => (bracket === "(" ? "%28" : "%29"))}`,
      extra.texts(key),
    ]),
  ];
  const given = lists.filter(([, values]) => values.length > 0);
  if (!name && given.length > 0) {
    throw new InputError("to impersonate groups, a user is needed too: set impersonate_user");
  }
  return Object.fromEntries(
    given.map(([key, values]) => [
      `impersonate-${key}`.toLowerCase(),
      values.map((value) => headerValue(value, `the ${key} to impersonate`)),
    ]),
  );
}

/** Node sends a header's characters as single bytes, and the server reads those as UTF-8. */
export function headerValue(text: string, what: string): string {
  if (/\p{Cc}/u.test(text)) throw new InputError(`${what} holds a line break or another control character`);
  return Buffer.from(text).toString("latin1");
}
