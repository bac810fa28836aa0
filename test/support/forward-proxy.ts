import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";
import type { KeyPair } from "../sandbox/certificates.ts";

interface Options {
  scheme: "http" | "https" | "socks5";
  /** Every tunnel leads to this loopback port, whatever name was asked for. */
  port: number;
  /** "user:password", where the proxy demands one. */
  login?: string;
  certificate?: KeyPair;
}

/** A proxy of the kind that HTTPS_PROXY and proxy-url name. `tunnels` lists what was asked for. */
export async function startForwardProxy({ scheme, port, login, certificate }: Options) {
  const tunnels: string[] = [];
  const sockets = new Set<Socket>();
  const join = (client: Socket, target: string, greeting: string | Buffer): void => {
    const upstream = connect(port, "127.0.0.1");
    tunnels.push(target);
    sockets.add(upstream.on("error", () => client.destroy()));
    client.write(greeting);
    client
      .on("error", () => upstream.destroy())
      .pipe(upstream)
      .pipe(client);
  };

  const serveConnect = (request: http.IncomingMessage, client: Socket): void => {
    if (login && request.headers["proxy-authorization"] !== `Basic ${btoa(login)}`) {
      client.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    } else join(client, request.url!, "HTTP/1.1 200 OK\r\n\r\n");
  };

  const serveSocks = async (client: Socket): Promise<void> => {
    const next = async (): Promise<Buffer> => (await once(client, "data"))[0];
    await next();
    client.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const bytes = await next();
      const given = `${bytes.subarray(2, 2 + bytes[1]!)}:${bytes.subarray(3 + bytes[1]!)}`;
      if (given !== login) return void client.end(Buffer.from([1, 1]));
      client.write(Buffer.from([1, 0]));
    }
    const request = await next();
    const target = `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`;
    join(client, target, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  };

  const tls = certificate && { cert: readFileSync(certificate.cert), key: readFileSync(certificate.key) };
  const server: Server =
    scheme === "socks5"
      ? createServer((client) => serveSocks(client).catch(() => client.destroy()))
      : (scheme === "https" ? https.createServer(tls!) : http.createServer()).on("connect", serveConnect);
  server.on("connection", (socket) => sockets.add(socket.on("error", () => undefined)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: `${scheme}://${login ? `${login}@` : ""}${address}`, address, tunnels, close };
}
