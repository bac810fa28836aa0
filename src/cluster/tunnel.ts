import { request } from "node:http";
import type { Socket } from "node:net";
import { openSocket, secure, systemAuthorities } from "./dial.ts";
import type { Endpoint } from "./endpoint.ts";
import { Fault } from "./faults.ts";
import { hostOf, portOf } from "./proxy-rules.ts";
import { loginOf } from "./secrets.ts";
import { unlessAborted } from "./waiting.ts";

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
      const options = { ca: systemAuthorities(env), rejectUnauthorized: true };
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

/** RFC 1928, with RFC 1929's login. The proxy resolves the server's name. */
async function askSocks(socket: Socket, proxy: Proxy, server: URL): Promise<void> {
  const [VERSION, ANONYMOUS, LOGIN, CONNECT, IPV4, NAME] = [5, 0, 2, 1, 1, 3];
  const counted = (text: string): number[] => [Buffer.byteLength(text), ...Buffer.from(text)];
  const exchange = (bytes: number[], length: number): Promise<Buffer> => {
    socket.write(Buffer.from(bytes));
    return readExactly(socket, length);
  };

  const login = loginOf(proxy.url);
  const methods = login ? [ANONYMOUS, LOGIN] : [ANONYMOUS];
  const [version, method] = await exchange([VERSION, methods.length, ...methods], 2);
  if (version !== VERSION) throw new Fault("the proxy does not speak SOCKS5", { lasting: true });
  if (method === LOGIN && login) {
    const colon = login.indexOf(":");
    const [, refusal] = await exchange(
      [1, ...counted(login.slice(0, colon)), ...counted(login.slice(colon + 1))],
      2,
    );
    if (refusal) throw new Fault("the proxy refused its user and password", { lasting: true });
  } else if (method !== ANONYMOUS) {
    throw new Fault("the proxy wants a user and password", { lasting: true });
  }

  const port = portOf(server);
  const target = [NAME, ...counted(hostOf(server)), port >> 8, port & 0xff];
  const [, refusal, , type, nameLength = 0] = await exchange([VERSION, CONNECT, 0, ...target], 5);
  if (refusal) throw new Fault(`the proxy could not connect (SOCKS5 reply ${refusal})`);
  const restOfAddress = type === NAME ? nameLength : type === IPV4 ? 3 : 15;
  await readExactly(socket, restOfAddress + 2);
}

function readExactly(socket: Socket, length: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const closed = (): void => reject(new Fault("the proxy closed the connection"));
    const look = (): void => {
      const bytes = socket.read(length) as Buffer | null;
      if (!bytes) return;
      socket.off("readable", look).off("close", closed);
      if (bytes.length === length) resolve(bytes);
      else closed();
    };
    socket.on("readable", look).on("close", closed);
    look();
  });
}
