import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Manifest } from "../sandbox/api.ts";
import { waitFor } from "../sandbox/wait.ts";
import type { Fixtures } from "./fixtures.ts";

export interface Eviction {
  name: string;
  namespace: string;
  dryRun: boolean;
}

/** Nothing allows the eviction; a string or `{ message, code }` denies it. */
type Verdict = string | { message: string; code?: number } | undefined | false;
export type Judge = (eviction: Eviction) => Verdict | Promise<Verdict>;

export interface Webhook {
  /** The evictions that it was asked about. */
  asked: Eviction[];
  close(): void;
}

const PROBE = "webhook-probe";

/** A real validating webhook, on loopback, for evictions in the test's namespace. */
export async function startEvictionWebhook(cluster: Fixtures, judge: Judge, name: string): Promise<Webhook> {
  const { serving, authority } = cluster.sandbox;
  const asked: Eviction[] = [];
  let isConsulted = false;
  const tls = { cert: readFileSync(serving.cert), key: readFileSync(serving.key) };
  const server = createServer(tls, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = (await json(incoming)) as Manifest;
    const eviction = { name: request.name, namespace: request.namespace, dryRun: request.dryRun };
    isConsulted = true;
    if (eviction.name !== PROBE) asked.push(eviction);
    const verdict = eviction.name !== PROBE && (await judge(eviction));
    const status = typeof verdict === "string" ? { message: verdict } : verdict || undefined;
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(
      JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: !status, status } }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await cluster.create({
    kind: "ValidatingWebhookConfiguration",
    metadata: { name },
    webhooks: [
      {
        name: "evictions.sandbox.test",
        clientConfig: { url, caBundle: readFileSync(authority.cert, "base64") },
        rules: [
          { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods/eviction"] },
        ],
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": cluster.namespace } },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
      },
    ],
  });
  const probe = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: PROBE } };
  await waitFor("the API server to take up the webhook", async () => {
    await cluster.api.post(`${cluster.pathOf(["Pod", PROBE])}/eviction`, probe).catch(() => undefined);
    return isConsulted;
  });
  return { asked, close: () => server.close().closeAllConnections() };
}
