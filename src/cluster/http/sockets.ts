import net from "node:net";
import tls from "node:tls";
import { unlessAborted } from "../waiting.ts";
import { hostOf, portOf } from "./proxy-rules.ts";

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
