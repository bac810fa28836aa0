import { existsSync, readFileSync } from "node:fs";
import net from "node:net";
import tls from "node:tls";
import { unlessAborted } from "../waiting.ts";
import { hostOf, portOf } from "./proxy-rules.ts";

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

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

/** kubectl trusts what the system trusts, where Node would go by a list of its own. */
export function systemAuthorities(env: NodeJS.ProcessEnv): string[] | undefined {
  const exists = (path: string | undefined): path is string => path !== undefined && existsSync(path);
  const bundle = [env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(exists);
  if (!bundle) return undefined;
  return [bundle, env.NODE_EXTRA_CA_CERTS].filter(exists).map((path) => readFileSync(path, "utf8"));
}
