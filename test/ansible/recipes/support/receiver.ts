import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Manifest } from "../../../sandbox/api.ts";

/** A webhook on loopback. It answers with the status that begins the path. */
export async function receiver() {
  const received: Manifest[] = [];
  const server = createServer(async (request, reply) => {
    received.push({
      authorization: request.headers.authorization,
      body: await json(request).catch(() => ""),
    });
    reply.writeHead(Number(request.url!.slice(1, 4))).end(`you sent ${request.url}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { received, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
