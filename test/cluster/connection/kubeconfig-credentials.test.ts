import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { systemClock } from "../../../src/run/context.ts";
import { openConnection } from "../../support/connection.ts";
import { describe, expect, temporaryFile, test, type Cluster, type FaultProxy } from "../../support/index.ts";

type Client = ReturnType<typeof openConnection>;

const readMany = (client: Client) =>
  Promise.all(Array.from({ length: 10 }, () => client.read.get("Namespace", { name: "default" })));

async function usersSeen(cluster: Cluster, client: Client): Promise<string[]> {
  await readMany(client);
  return [...new Set((await cluster.audit.requests()).map(({ user }) => user))];
}

function revoke(proxy: FaultProxy, token: string): void {
  proxy.answer(
    ({ headers }) => headers.authorization === `Bearer ${token}`,
    { status: 401 },
    { times: Infinity },
  );
}

const reader = [{ apiGroups: [""], resources: ["namespaces"], verbs: ["get"] }];

/** A plugin that counts its runs, and gives whatever token was last written for it. */
function countingPlugin(token: string, lifeMs = 3_600_000) {
  const apiVersion = "client.authentication.k8s.io/v1";
  const [runs, reply] = [temporaryFile("runs", ""), temporaryFile("reply", "")];
  const give = (token: string) => {
    const status = { token, expirationTimestamp: new Date(Date.now() + lifeMs).toISOString() };
    writeFileSync(reply, JSON.stringify({ apiVersion, kind: "ExecCredential", status }));
  };
  give(token);
  const exec = { apiVersion, command: "sh", args: ["-c", `echo >> ${runs}; cat ${reply}`] };
  return { user: { exec }, give, runs: () => readFileSync(runs).length };
}

describe.concurrent("credentials that change during a run", () => {
  test("a plugin runs once for many calls, and again after a 401", async ({ cluster, proxy }) => {
    const plugin = countingPlugin(cluster.token);
    using client = openConnection({
      kubeconfig: cluster.writeKubeconfig({ server: proxy.url, user: plugin.user }),
    });
    await readMany(client);
    expect(plugin.runs()).toBe(1);

    const next = await cluster.account(reader);
    plugin.give(next.token);
    revoke(proxy, cluster.token);

    expect(await usersSeen(cluster, client)).toContain(next.user);
    expect(plugin.runs()).toBe(2);
    expect(client.secrets()).toEqual(expect.arrayContaining([cluster.token, next.token]));
  });

  test("a plugin runs again once its token has expired", async ({ cluster }) => {
    const plugin = countingPlugin(cluster.token);
    let ahead = 0;
    const clock = { ...systemClock, now: () => Date.now() + ahead };
    using client = openConnection({ kubeconfig: cluster.writeKubeconfig({ user: plugin.user }) }, { clock });
    await readMany(client);
    ahead = 3_700_000;
    await readMany(client);
    expect(plugin.runs()).toBe(2);
  });

  test("a tokenFile is read again, also if it is written just after the 401", async ({ cluster, proxy }) => {
    const tokenFile = temporaryFile("token", cluster.token);
    using client = openConnection({
      kubeconfig: cluster.writeKubeconfig({ server: proxy.url, user: { tokenFile } }),
    });
    const next = await cluster.account(reader);
    await readMany(client);

    writeFileSync(tokenFile, "");
    revoke(proxy, cluster.token);
    const reading = usersSeen(cluster, client);
    await proxy.waitFor(({ status }) => status === 401, 11);
    writeFileSync(tokenFile, next.token);

    expect(await reading).toContain(next.user);
  });

  test("a kubeconfig is read again, but its change of context is not followed", async ({
    cluster,
    proxy,
  }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    const next = await cluster.account(reader);
    await readMany(client);

    const config = JSON.parse(readFileSync(proxy.kubeconfig, "utf8"));
    config.users[0].user.token = next.token;
    writeFileSync(proxy.kubeconfig, JSON.stringify({ ...config, "current-context": "elsewhere" }));
    revoke(proxy, cluster.token);

    expect(await usersSeen(cluster, client)).toContain(next.user);
  });
});

describe.concurrent("credentials from elsewhere than a file", () => {
  test("a kubeconfig given as a mapping", async ({ cluster }) => {
    using client = openConnection({ kubeconfig: JSON.parse(readFileSync(cluster.kubeconfig, "utf8")) });
    expect(await usersSeen(cluster, client)).toEqual([cluster.user]);
  });

  test("a path that starts with ~", async ({ cluster }) => {
    const env = { HOME: dirname(cluster.kubeconfig), KUBECONFIG: "~/kubeconfig" };
    const result = await cluster.runModule(
      "manage_node",
      { node: await cluster.node(), list_pods: true },
      { env },
    );
    expect(result.failed, result.msg).toBe(false);
  });

  test.for(["ca_cert", "validate_certs", "KUBECONFIG"])(
    "host and api_key, trusted by %s",
    async (way, { cluster }) => {
      const { server: host, authority } = cluster.sandbox;
      const trust = { ca_cert: { ca_cert: authority.cert }, validate_certs: { validate_certs: false } }[way];
      const env = {
        KUBECONFIG: trust ? temporaryFile("broken", "{") : cluster.clientCertificate().kubeconfig,
      };
      using client = openConnection({ host, api_key: cluster.token, ...trust }, { env });
      expect(await usersSeen(cluster, client)).toEqual([cluster.user]);
    },
  );

  test("api_key takes the place of a kubeconfig's certificate", async ({ cluster }) => {
    using client = openConnection({
      kubeconfig: cluster.clientCertificate().kubeconfig,
      api_key: cluster.token,
    });
    expect(await usersSeen(cluster, client)).toEqual([cluster.user]);
  });

  test("host takes the place of a kubeconfig's server and of its tls-server-name", async ({
    cluster,
    proxy,
  }) => {
    const kubeconfig = JSON.parse(readFileSync(proxy.kubeconfig, "utf8"));
    kubeconfig.clusters[0].cluster["tls-server-name"] = "api.slipway.test";
    using client = openConnection({ kubeconfig, host: cluster.sandbox.server });
    expect(await usersSeen(cluster, client)).toEqual([cluster.user]);
  });

  test("the in-cluster account", async ({ cluster }) => {
    const accountFolder = dirname(temporaryFile("token", cluster.token));
    copyFileSync(cluster.sandbox.authority.cert, join(accountFolder, "ca.crt"));
    const { hostname, port } = new URL(cluster.sandbox.server);
    const env = { HOME: accountFolder, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    using client = openConnection({}, { machine: { env, accountFolder } });
    expect(await usersSeen(cluster, client)).toEqual([cluster.user]);
  });
});
