import { existsSync, readFileSync } from "node:fs";
import net from "node:net";
import tls from "node:tls";
import { InputError, messageOf } from "../../core/errors.ts";
import type { Endpoint, Identity } from "./endpoint.ts";
import { hostOf, portOf } from "./proxy-rules.ts";
import { unlessAborted } from "../waiting.ts";

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** Opens one socket to the API server: through the proxy, and under TLS, where those apply. */
export type Dial = (protocols: string[], signal: AbortSignal) => Promise<net.Socket>;

export function dialer(endpoint: Endpoint, credential: Identity, env: NodeJS.ProcessEnv): Dial {
  const { url, proxy, verify } = endpoint;
  const secureContext = url.protocol === "https:" ? contextOf(endpoint, credential, env) : undefined;
  return async (ALPNProtocols, signal) => {
    const socket = proxy
      ? await (await import("./tunnel.ts")).tunnel(proxy, url, env, signal)
      : await openSocket(url, signal);
    if (!secureContext) return socket;
    const options = { secureContext, ALPNProtocols, rejectUnauthorized: verify };
    return secure(socket, endpoint.serverName ?? hostOf(url), options, signal);
  };
}

export function openSocket(url: URL, signal: AbortSignal): Promise<net.Socket> {
  const socket = net.connect({
    host: hostOf(url),
    port: portOf(url),
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 15_000,
    // Node's own 250 ms for each address is too little for a distant server.
    autoSelectFamilyAttemptTimeout: 1000,
  });
  return whenOpen(socket, "connect", signal);
}

export function secure(
  socket: net.Socket,
  name: string,
  options: tls.ConnectionOptions,
  signal: AbortSignal,
): Promise<net.Socket> {
  const servername = net.isIP(name) ? undefined : name;
  return whenOpen(tls.connect({ ...options, socket, host: name, servername }), "secureConnect", signal);
}

async function whenOpen(socket: net.Socket, event: string, signal: AbortSignal): Promise<net.Socket> {
  try {
    // The error listener stays, so that an error between two owners of the socket cannot end the process.
    await unlessAborted(
      new Promise((resolve, reject) => socket.once(event, resolve).on("error", reject)),
      signal,
    );
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function contextOf(
  { ca, verify }: Endpoint,
  credential: Identity,
  env: NodeJS.ProcessEnv,
): tls.SecureContext {
  // With any `ca`, even an empty one, Node leaves its own store unparsed. Like kubectl, trust a chain that
  // ends at an intermediate authority.
  const options = {
    ca: verify ? (ca ?? systemAuthorities(env)) : [],
    allowPartialTrustChain: true,
    cert: credential.cert,
    key: credential.key,
  };
  try {
    return tls.createSecureContext(options);
  } catch (error) {
    const cause = /mismatch/.test(messageOf(error))
      ? "they do not belong together"
      : `one of them is damaged or encrypted (${messageOf(error)})`;
    throw new InputError(`cannot use the client certificate and key: ${cause}`);
  }
}

/** kubectl trusts what the system trusts, where Node would go by a list of its own. */
export function systemAuthorities(env: NodeJS.ProcessEnv): string[] | undefined {
  const exists = (path: string | undefined): path is string => path !== undefined && existsSync(path);
  const bundle = [env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(exists);
  if (!bundle) return undefined;
  return [bundle, env.NODE_EXTRA_CA_CERTS].filter(exists).map((path) => readFileSync(path, "utf8"));
}
