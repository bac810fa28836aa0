import { dump } from "js-yaml";
import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { kubernetesPath } from "../../sandbox/programs.ts";
import { eventually } from "../../sandbox/wait.ts";
import { openConnection } from "../../support/connection.ts";
import { run, temporaryFile } from "../../support/process.ts";
import { runModule } from "../../support/runners.ts";
import { authority, serve } from "./server.ts";

const encoded = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** An issuer that takes each refresh token once, an API server that takes its live tokens, and a user whose token has expired. */
async function scene(provider: object = {}, lifeSeconds = 3600) {
  const state = { refreshes: 0, live: new Map<string, number>() };
  const tokenFor = (exp: number) =>
    `${encoded({ alg: "RS256" })}.${encoded({ iss: issuer.url, aud: "kube", sub: `n${state.refreshes}`, iat: 1, exp })}.c2ln`;
  const issuer = await serve("https", async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET")
      return response.end(JSON.stringify({ issuer: issuer.url, token_endpoint: `${issuer.url}/token` }));
    const form = new URLSearchParams(String(Buffer.concat(await request.toArray())));
    const given = form.get("refresh_token");
    if (request.headers.authorization !== `Basic ${btoa("kube:s3cretOfClient")}`)
      return response.writeHead(401).end('{"error":"invalid_client"}');
    if (given !== `s3cret-refresh-${state.refreshes}`)
      return response
        .writeHead(400)
        .end(JSON.stringify({ error: "invalid_grant", error_description: `${given} is spent` }));
    state.refreshes++;
    const exp = Math.ceil(Date.now() / 1000) + lifeSeconds;
    state.live.set(`Bearer ${tokenFor(exp)}`, exp);
    response.end(
      JSON.stringify({
        access_token: "a",
        token_type: "Bearer",
        id_token: tokenFor(exp),
        refresh_token: `s3cret-refresh-${state.refreshes}`,
      }),
    );
  });
  const api = await serve("https", ({ headers }, response) => {
    const isLive = (state.live.get(headers.authorization!) ?? 0) > Date.now() / 1000;
    response.writeHead(isLive ? 200 : 401).end(isLive ? '{"metadata":{},"items":[]}' : '{"kind":"Status"}');
  });
  const config = {
    "idp-issuer-url": issuer.url,
    "idp-certificate-authority": authority.cert,
    "client-id": "kube",
    "client-secret": "s3cretOfClient",
    "id-token": tokenFor(2),
    "refresh-token": "s3cret-refresh-0",
    ...provider,
  };
  const content = {
    clusters: [{ name: "c", cluster: { server: api.url, "certificate-authority": authority.cert } }],
    users: [{ name: "u", user: { "auth-provider": { name: "oidc", config } } }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u", namespace: "kept" } }],
    "current-context": "x",
  };
  const kubeconfig = temporaryFile("config", dump(content, { skipInvalid: true }));
  return {
    state,
    content,
    kubeconfig,
    ask: (more = {}) => runModule("recycle_check", { kubeconfig, ...more }),
    [Symbol.dispose]: () => [issuer, api].forEach((server) => server[Symbol.dispose]()),
  };
}

describe.concurrent("an expired OIDC token", () => {
  test("is refreshed once for modules that start together, and saved so that kubectl goes on with it", async () => {
    using s = await scene();
    chmodSync(s.kubeconfig, 0o640);

    const results = await Promise.all([s.ask(), s.ask(), s.ask()]);
    const kubectl = await run("kubectl", ["--kubeconfig", s.kubeconfig, "get", "--raw", "/version"], {
      path: await kubernetesPath(),
    });

    expect(results.map(({ failed, msg }) => failed && msg)).toEqual([false, false, false]);
    expect(kubectl).toMatchObject({ status: 0, stderr: "" });
    expect(s.state.refreshes).toBe(1);
    expect(readFileSync(s.kubeconfig, "utf8")).toMatch(/s3cret-refresh-1[^]*namespace: kept/);
    expect(statSync(s.kubeconfig).mode & 0o777).toBe(0o640);
    expect(readdirSync(dirname(s.kubeconfig))).toEqual(["config"]);
  });

  test("is not saved with persist_config: false, and neither is a missing one", async () => {
    using s = await scene({ "id-token": undefined });
    const before = readFileSync(s.kubeconfig, "utf8");
    expect(await s.ask({ persist_config: false })).toMatchObject({ failed: false });
    expect(readFileSync(s.kubeconfig, "utf8")).toBe(before);
  });

  test.for(["file", "mapping"])("is refreshed again during a run, from a %s", async (form) => {
    using s = await scene({}, 1);
    using client = openConnection({ kubeconfig: form === "file" ? s.kubeconfig : s.content });
    await eventually(
      async () => expect(await client.read.list("Node").then(() => s.state.refreshes)).toBeGreaterThan(1),
      { timeoutMs: 20_000 },
    );
    expect(client.secrets()).toEqual(expect.arrayContaining(["s3cret-refresh-1", "s3cretOfClient"]));
  });

  test.for<[object, RegExp]>([
    [
      { "refresh-token": "s3cret-old" },
      /user "u" .*cannot refresh the id-token: the issuer answered invalid_grant .*sign in again/,
    ],
    [{ "client-secret": "s3cret-wrong" }, /invalid_client/],
    [{ "idp-certificate-authority": undefined }, /cannot read https:\/\/127.0.0.1.*not trusted/],
    [{ "refresh-token": undefined }, /did not accept the id-token of user "u"/],
  ])("with %j fails, naming the cause and no secret", async ([provider, cause]) => {
    using s = await scene(provider);
    const result = await s.ask();
    expect(result).toMatchObject({ failed: true, msg: expect.stringMatching(cause) });
    expect(JSON.stringify(result)).not.toContain("s3cret");
    expect(readdirSync(dirname(s.kubeconfig))).toEqual(["config"]);
  });
});
