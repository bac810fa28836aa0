import { once } from "node:events";
import { readFileSync } from "node:fs";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { createAuthority, issueCertificate } from "../../sandbox/certificates.ts";
import { temporaryFolder } from "../../support/process.ts";

const folder = temporaryFolder();
export const authority = createAuthority(folder);
const { cert, key } = issueCertificate(folder, authority, { name: "server", altNames: ["IP:127.0.0.1"] });

/** A server on loopback. Under TLS, `authority` has signed its certificate. */
export async function serve(
  scheme: "http" | "https",
  answer: (request: IncomingMessage, response: ServerResponse) => unknown,
) {
  const server =
    scheme === "http"
      ? http.createServer(answer)
      : https.createServer({ cert: readFileSync(cert), key: readFileSync(key) }, answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `${scheme}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]() {
      server.close().closeAllConnections();
    },
  };
}
