import { request } from "node:http";
import type { Socket } from "node:net";
import { systemCertsSync } from "system-ca";
import { messageOf } from "../../core/errors.ts";
import { openSocket, secure } from "./sockets.ts";
import type { Endpoint } from "./endpoint.ts";
import { Fault } from "./faults.ts";
import { hostOf, portOf } from "./proxy-rules.ts";
import { loginOf } from "../secrets.ts";
import { unlessAborted } from "../waiting.ts";

type Proxy = NonNullable<Endpoint["proxy"]>;

/** A socket that leads through an HTTP, HTTPS or SOCKS5 proxy to `server`. */
export async function tunnel(
  proxy: Proxy,
  server: URL,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Socket> {
  let socket = await openSocket(proxy.url, signal);
  try {
    if (proxy.url.protocol === "https:") {
      const options = { ca: systemCertsSync({ env }), rejectUnauthorized: true };
      socket = await secure(socket, hostOf(proxy.url), options, signal);
    }
    const negotiate = proxy.url.protocol.startsWith("socks") ? askSocks : askHttp;
    await unlessAborted(negotiate(socket, proxy, server), signal);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function askHttp(socket: Socket, proxy: Proxy, server: URL): Promise<void> {
  const path = `${server.hostname}:${portOf(server)}`;
  const headers = { ...proxy.headers, host: path, connection: "keep-alive" };
  return new Promise((resolve, reject) => {
    request({ method: "CONNECT", path, headers, createConnection: () => socket })
      .on("connect", ({ statusCode = 0, statusMessage }) => {
        if (statusCode >= 200 && statusCode < 300) resolve();
        else
          reject(
            new Fault(`the proxy answered ${statusCode} ${statusMessage}`, { lasting: statusCode < 500 }),
          );
      })
      .on("error", reject)
      .end();
  });
}

/** The proxy resolves the server's name. */
async function askSocks(socket: Socket, proxy: Proxy, server: URL): Promise<void> {
  const { SocksClient } = await import("socks");
  const [userId, ...password] = loginOf(proxy.url)?.split(":") ?? [];
  try {
    await SocksClient.createConnection({
      command: "connect",
      existing_socket: socket,
      proxy: {
        type: 5,
        host: hostOf(proxy.url),
        port: portOf(proxy.url),
        userId,
        password: password.join(":"),
      },
      destination: { host: hostOf(server), port: portOf(server) },
    });
  } catch (error) {
    const message = messageOf(error);
    throw new Fault(`the proxy failed: ${message}`, {
      lasting: /authentication|socks version/i.test(message),
    });
  }
}
