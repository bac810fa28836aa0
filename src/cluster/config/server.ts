import { InputError } from "../../core/errors.ts";
import { isHttpUrl } from "../../core/text.ts";
import type { ConnectionArgs } from "../../options/connection.ts";
import { headerValue, proxyOf, type Endpoint, type Headers } from "../http/endpoint.ts";
import { chooseProxy } from "../http/proxy-rules.ts";
import { loginOf, type Secrets } from "../secrets.ts";
import { problemIn, type Cluster, type User } from "./entries.ts";
import { pemOf } from "./pem.ts";
import { isServerOf, type Profile } from "./profile.ts";

export function endpointOf(
  { cluster, user }: Profile,
  args: ConnectionArgs,
  env: NodeJS.ProcessEnv,
  secrets: Secrets,
): Endpoint {
  const url = serverOf(cluster, args);
  const prefix = url.pathname.replace(/\/+$/, "");
  const insecure = !args.ca_cert && cluster.skipTLSVerify;
  if (insecure && args.validate_certs === undefined && (cluster.caFile || cluster.caData)) {
    throw problemIn(cluster, "it has both a certificate authority and insecure-skip-tls-verify; remove one");
  }
  const verify = args.validate_certs ?? !insecure;
  const needsAuthority = verify && url.protocol === "https:";
  const proxy = chooseProxy(url, {
    named: args.proxy || cluster.proxyUrl,
    except: args.no_proxy,
    env,
  });
  const [caFile, caData] = args.ca_cert ? [args.ca_cert] : [cluster.caFile, cluster.caData];
  const login = loginOf(url);
  return {
    url,
    name: url.origin + prefix,
    prefix,
    ca: needsAuthority ? pemOf(cluster, "certificate-authority", caFile, caData) : undefined,
    verify,
    serverName: args.host && !isServerOf(cluster, args.host) ? undefined : cluster.tlsServerName,
    compress: !cluster.disableCompression,
    proxy: proxyOf(proxy, args.proxy_headers, secrets),
    headers: { ...(login && { authorization: secrets.basic(login) }), ...impersonation(user, args) },
  };
}

export function serverOf(cluster: Cluster, { host }: ConnectionArgs): URL {
  const server = (host || cluster.server).trim();
  if (!server) throw problemIn(cluster, "it has no server");
  const full = server.includes("://") ? server : `https://${server}`;
  if (isHttpUrl(full)) return new URL(full);
  const problem = "must be a URL such as https://api.example.com:6443";
  throw host ? new InputError(`host ${problem}`) : problemIn(cluster, `server ${problem}`);
}

function impersonation(user: User, args: ConnectionArgs): Headers {
  const [name, uid] = [args.impersonate_user || user.impersonateUser, user.impersonateUid];
  const lists: [string, string[]][] = [
    ["user", name ? [name] : []],
    ["uid", uid ? [uid] : []],
    ["group", args.impersonate_groups?.length ? args.impersonate_groups : (user.impersonateGroups ?? [])],
    ...Object.entries(user.impersonateExtra ?? {}).map(([key, values]): [string, string[]] => [
      `extra-${encodeURIComponent(key).replace(/[()]/g, (bracket) => (bracket === "(" ? "%28" : "%29"))}`,
      [values ?? []].flat().map(String),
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
