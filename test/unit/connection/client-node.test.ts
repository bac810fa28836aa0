import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { describe, expect, test } from "vitest";
import { temporaryFile } from "../../support/process.ts";
import { serve } from "./server.ts";

// Where client-node alone differs from kubectl, which is why src/cluster has code of its own. What kubectl does in
// each case is in test/cluster/connection and oidc.test.ts. When one of these fails, that code can go.

const documentOf = (user: object = {}, cluster: object = {}) => ({
  clusters: [{ name: "c", cluster: { server: "https://127.0.0.1", ...cluster } }],
  users: [{ name: "u", user }],
  contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
  "current-context": "x",
});

function loaded(content: object | string): KubeConfig {
  const config = new KubeConfig();
  config.loadFromFile(temporaryFile("config", content));
  return config;
}

async function headersOf(config: KubeConfig) {
  const options = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers;
}

describe("reading, client-node", () => {
  test("refuses a repeated key and a second document, and quotes the file in its error", () => {
    expect(() => loaded("a: s3cret\na: 2")).toThrow(/duplicated[^]*s3cret/);
    expect(() => loaded("a: 1\n---\nb: 2")).toThrow(/single document/);
  });

  test("refuses two files that share a name, and an unused cluster without a server", () => {
    expect(() => loaded(documentOf()).mergeConfig(loaded(documentOf()))).toThrow("Duplicate cluster");
    expect(() => loaded({ clusters: [{ name: "unused", cluster: {} }] })).toThrow("server is missing");
  });

  test("takes yes for false", () => {
    expect(loaded(documentOf({}, { "insecure-skip-tls-verify": "yes" })).clusters[0]!.skipTLSVerify).toBe(
      false,
    );
  });

  test("drops tokenFile, and the groups to impersonate", async () => {
    const user = { tokenFile: temporaryFile("token", "t"), as: "zoe", "as-groups": ["a"], "as-uid": "1" };
    expect(await headersOf(loaded(documentOf(user)))).toEqual({ "Impersonate-User": "zoe" });
  });
});

describe("for credentials, client-node", () => {
  test("refuses a server on plain http, and reads the authority's file although its data is there", async () => {
    await expect(headersOf(loaded(documentOf({}, { server: "http://127.0.0.1" })))).rejects.toThrow("HTTP");
    const both = { "certificate-authority": "/gone", "certificate-authority-data": "AAAA" };
    await expect(headersOf(loaded(documentOf({}, both)))).rejects.toThrow("ENOENT");
  });

  test("tells a plugin nothing in KUBERNETES_EXEC_INFO, and runs it although there is a token", async () => {
    const exec = { command: "sh", args: ["-c", 'echo "info=[$KUBERNETES_EXEC_INFO]" >&2; exit 1'] };
    await expect(headersOf(loaded(documentOf({ token: "t", exec })))).rejects.toThrow("info=[]");
  });

  test("does not get as far as the OIDC issuer", async () => {
    using issuer = await serve("https", (_, response) => response.end("{}"));
    const config = {
      "idp-issuer-url": issuer.url,
      "client-id": "kube",
      "id-token": "old",
      "refresh-token": "r",
    };
    const user = { "auth-provider": { name: "oidc", config } };
    await expect(headersOf(loaded(documentOf(user)))).rejects.toThrow("must be an instance of URL");
  });
});
