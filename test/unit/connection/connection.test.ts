import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, test } from "vitest";
import { chooseProxy } from "../../../src/cluster/http/proxy-rules.ts";
import { InputError } from "../../../src/core/errors.ts";
import { openConnection } from "../../support/connection.ts";
import { temporaryFile } from "../../support/process.ts";

describe("NO_PROXY", () => {
  test.each([
    ["*", "api.example.com", true],
    ["example.com", "api.example.com", true],
    ["example.com", "example.com", true],
    ["ample.com", "api.example.com", false],
    [".example.com", "example.com", false],
    ["*.example.com", "api.example.com", true],
    ["a, API.Example.com:6443", "api.example.com:6443", true],
    ["api.example.com:443", "api.example.com:6443", false],
    ["10.0.0.0/8", "10.1.2.3", true],
    ["10.0.0.0/16", "10.1.2.3", false],
    ["10.0.0.0/99,,", "10.1.2.3", false],
    ["2.3", "10.1.2.3", false],
    ["10.1.2.3:443", "10.1.2.3", true],
    ["fd00::/8", "[fd00::1]", true],
    ["[fd00::1]:443", "[fd00::1]", true],
  ])("%j exempts %s: %s", (no_proxy, host, exempt) => {
    const env = { https_proxy: "proxy:3128", no_proxy };
    expect(chooseProxy(new URL(`https://${host}`), { env })?.href).toBe(
      exempt ? undefined : "http://proxy:3128/",
    );
  });

  test("only the no_proxy option overrides a proxy that was named", () => {
    const [server, named] = [new URL("https://api"), "socks5://proxy"];
    expect(chooseProxy(server, { named, env: { NO_PROXY: "*" } })?.href).toBe(named);
    expect(chooseProxy(server, { named, except: "api", env: {} })).toBeUndefined();
  });
});

const config = (server: string, user: object = {}) => ({
  clusters: [{ name: "c", cluster: { server } }],
  users: [{ name: "u", user }],
  contexts: [{ name: "production", context: { cluster: "c", user: "u" } }],
  "current-context": "production",
});

async function startServer() {
  const authorizations: unknown[] = [];
  const server = createServer((request, response) => {
    authorizations.push(request.headers.authorization);
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, authorizations, [Symbol.dispose]: () => void server.close() };
}

test.each<[(good: ReturnType<typeof config>) => object, RegExp]>([
  [() => ({}), /no cluster to connect to: kubeconfig .*config does not exist/],
  [() => ({ kubeconfig: "/no/such/file" }), /kubeconfig \/no\/such\/file: there is no such file/],
  [() => ({ kubeconfig: "token: s3cret\nkind: Config" }), /looks like a file's content/],
  [() => ({ kubeconfig: temporaryFile("config", "") }), /has no contexts/],
  [() => ({ kubeconfig: temporaryFile("config", "s3cret") }), /must be a mapping/],
  [() => ({ kubeconfig: { kind: "Secret" } }), /its kind must be Config/],
  [(good) => ({ kubeconfig: { ...good, "current-context": "" } }), /set context to one of production/],
  [(good) => ({ kubeconfig: good, context: "prodution" }), /no context "prodution".*did you mean production/],
  [(good) => ({ kubeconfig: { ...good, clusters: null } }), /no cluster "c"/],
  [(good) => ({ kubeconfig: { ...good, users: [] } }), /no user "u"/],
  [(good) => ({ kubeconfig: { ...good, users: "s3cret" } }), /users must be a list/],
  [
    () => ({ kubeconfig: config("https://a", { exec: { args: [{ token: "s3cret" }] } }) }),
    /the kubeconfig: users\[0\].user.exec.args\[0\] must be a string/,
  ],
  [() => ({ kubeconfig: config("") }), /it has no server/],
  [() => ({ kubeconfig: config("ftp://me:s3cret@") }), /server must be a URL/],
  [(good) => ({ kubeconfig: good, proxy: "ftp://me:s3cret@" }), /the proxy must be an http/],
  [(good) => ({ kubeconfig: good, api_key: "s3cret\nmore" }), /token holds a line break/],
  [(good) => ({ kubeconfig: good, impersonate_groups: ["a"] }), /set impersonate_user/],
  [(good) => ({ kubeconfig: good }), /it does not speak TLS/],
])("bad settings %# are refused with %s", async (argsFor, cause) => {
  using server = await startServer();
  using client = openConnection(argsFor(config(`https://${server.address}`)));
  const error = await client.read.list("Node").catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(cause);
  expect(error.message).not.toContain("s3cret");
});

test("over plain http, only a token that was given for it is sent", async () => {
  using server = await startServer();
  const kubeconfig = config(`http://${server.address}`, { token: "stored" });
  for (const args of [{ kubeconfig }, { kubeconfig, api_key: "Bearer given" }]) {
    using client = openConnection(args);
    await client.read.fetch(["version"]);
    expect(await client.contextName()).toBe("production");
  }
  expect(server.authorizations).toEqual([undefined, "Bearer given"]);
});
