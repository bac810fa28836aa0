import type net from "node:net";
import tls from "node:tls";
import { systemCertsSync } from "system-ca";
import { InputError, messageOf } from "../../core/errors.ts";
import type { Endpoint, Identity } from "./endpoint.ts";
import { hostOf } from "./proxy-rules.ts";
import { openSocket, secure } from "./sockets.ts";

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

function contextOf(
  { ca, verify }: Endpoint,
  credential: Identity,
  env: NodeJS.ProcessEnv,
): tls.SecureContext {
  // With any `ca`, even an empty one, Node leaves its own store unparsed. Like kubectl, trust what the
  // system trusts, and a chain that ends at an intermediate authority.
  const options = {
    ca: verify ? (ca ?? systemCertsSync({ env })) : [],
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
