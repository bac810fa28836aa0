import { InputError, Stopped } from "../../../src/core/errors.ts";
import { openConnection } from "../../support/connection.ts";
import {
  anyEviction,
  anyRequest,
  anyWrite,
  controlPlane,
  describe,
  eventually,
  expect,
  failure,
} from "../../support/index.ts";
import { evictionOf, listOf, requestTo, test, watchOf, type Cluster } from "../../support/index.ts";

const settings = (cluster: Cluster, name: string, data = {}) =>
  cluster.create({ kind: "ConfigMap", metadata: { name, labels: { ours: "yes" } }, data }) as Promise<any>;
const ours = (cluster: Cluster) => ({ namespace: cluster.namespace, labelSelector: "ours" });
const namesIn = (items: Iterable<any>) => [...items].map(({ metadata }) => metadata.name).sort();
const podOn = async (cluster: Cluster): Promise<any> => cluster.pod({ on: await cluster.node() });
const home = { name: "default" };

describe.concurrent.for([{ http1Only: false }, { http1Only: true }])(
  "http1Only: $http1Only",
  ({ http1Only }) => {
    test("many calls share few connections, and only so many are in flight", async ({ cluster }) => {
      const proxy = await cluster.proxy({ http1Only });
      using client = openConnection({ kubeconfig: proxy.kubeconfig });

      const found = await Promise.all(Array.from({ length: 120 }, () => client.read.get("Namespace", home)));

      expect(new Set(namesIn(found))).toEqual(new Set(["default"]));
      expect(proxy.maxInFlight).toBeLessThanOrEqual(http1Only ? 8 : 50);
      expect(proxy.connections).toBeLessThanOrEqual(http1Only ? 8 : 1);
      expect(proxy.requests[0]!.headers["user-agent"]).toMatch(/^slipway\/\d/);
    });

    test("a call rides through drops, 5xx, a stray 404 and throttling", async ({ cluster }) => {
      const proxy = await cluster.proxy({ http1Only });
      using client = openConnection({ kubeconfig: proxy.kubeconfig });
      await client.read.get("Namespace", home);
      const reading = requestTo("GET", "/namespaces/");
      proxy.answer(reading, { status: 429, body: "Too many requests", retryAfter: 1 });
      proxy.answer(reading, { status: 404, body: "default backend" });
      proxy.answer(reading, { status: 200, body: '{"metadata": {' });
      proxy.answer(reading, { status: 500 });
      proxy.drop(reading);

      expect(await client.read.get("Namespace", home)).toMatchObject({ metadata: home });

      const [, throttled, next] = proxy.requests;
      expect(next!.receivedAt - throttled!.receivedAt).toBeGreaterThanOrEqual(990);
    });

    test("an eviction whose reply was lost is in the journal", async ({ cluster }) => {
      const [proxy, pod] = await Promise.all([cluster.proxy({ http1Only }), podOn(cluster)]);
      using client = openConnection({ kubeconfig: proxy.kubeconfig });
      proxy.loseReply(anyEviction);
      proxy.after(anyEviction, () => cluster.waitUntilGone(pod));

      await expect(client.write.evict(pod, {})).rejects.toMatchObject({ status: 404 });

      expect(client.write.journal).toEqual([`evict Pod ${cluster.namespace}/${pod.metadata.name}`]);
    });

    test("a view follows through a cut, an expiry, silence and a dropped connection", async ({ cluster }) => {
      const proxy = await cluster.proxy({ http1Only });
      using client = openConnection({ kubeconfig: proxy.kubeconfig });
      const states = new Set<boolean>();
      const view = await client.read.watch("ConfigMap", ours(cluster), () => states.add(view.current));
      const lists = () => proxy.requests.filter(listOf("configmaps")).length;

      for (const fault of ["cutWatches", "silenceWatches", "dropConnections", "expireWatches"] as const) {
        expect(lists()).toBe(1);
        proxy[fault]();
        const made = await settings(cluster, fault.toLowerCase());
        await eventually(() => expect(view.items.has(made.metadata.uid) && proxy.openWatches()).toBe(1));
      }
      await cluster.delete(["ConfigMap", "cutwatches"]);

      await eventually(() =>
        expect(namesIn(view.items.values())).toEqual(["dropconnections", "expirewatches", "silencewatches"]),
      );
      expect(lists()).toBe(2);
      expect([...states].sort()).toEqual([false, true]);
      client.close();
      await eventually(() => expect(proxy.openWatches()).toBe(0));
    });
  },
);

describe.concurrent("reading", () => {
  test("a connection that dies without a word is replaced", async ({ cluster, proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    const view = await client.read.watch("ConfigMap", ours(cluster), () => {});
    proxy.freezeConnections();
    await settings(cluster, "a");
    await eventually(() => expect(view.items.size).toBe(1));
  });

  test("a list comes in pages, compressed, and starts again when its token expires", async ({
    cluster,
    proxy,
  }) => {
    await Promise.all([..."abcde"].map((name) => settings(cluster, name, { filler: "é".repeat(100_000) })));
    using client = openConnection({ kubeconfig: proxy.kubeconfig, chunk_size: 2 });
    proxy.answer(({ query }) => query.has("continue"), { status: 410 });

    const items = await client.read.list("ConfigMap", ours(cluster), (item) =>
      item.metadata.name === "c" ? undefined : item,
    );

    expect(namesIn(items)).toEqual([..."abde"]);
    expect(items[0]!.data!.filler).toBe("é".repeat(100_000));
    expect(proxy.requests.map(({ query }) => query.has("continue"))).toEqual([
      false,
      true,
      false,
      true,
      true,
    ]);
    expect(proxy.requests[0]!.headers["accept-encoding"]).toBe("gzip");
  });

  test("a name cannot lead to another path", async ({ cluster }) => {
    using client = openConnection({ kubeconfig: cluster.kubeconfig });
    for (const name of ["", ".", "..", "default/status", "../nodes", "default?x", "default#x", "nothing"]) {
      expect(await client.read.get("Namespace", { name }), name).toBeUndefined();
    }
    expect(await client.read.fetch(["api", "v1", "nodes", ".."])).toBeUndefined();
    expect(await client.read.fetch(["apis", "unserved.example.com", "v1"])).toBeUndefined();
  });

  test("a missing permission is an answer", async ({ cluster }) => {
    const { kubeconfig } = await cluster.account([
      { apiGroups: ["apps"], resources: ["daemonsets"], verbs: ["list"] },
    ]);
    using client = openConnection({ kubeconfig });
    expect(await client.read.may({ verb: "list", kind: "DaemonSet" })).toBe(true);
    expect(await client.read.may({ verb: "create", kind: "Pod", subresource: "eviction" })).toBe(false);
    await expect(client.read.watch("DaemonSet", {}, () => {})).rejects.toMatchObject({ status: 403 });
  });

  test("a refresh neither goes back in time nor misses what came before it", async ({ cluster, proxy }) => {
    const doomed = await settings(cluster, "doomed");
    const history: string[] = [];
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    const view = await client.read.watch("ConfigMap", ours(cluster), () =>
      history.push(namesIn(view.items.values()).join()),
    );
    let second: Promise<void> | undefined;
    proxy.after(listOf("configmaps"), async () => {
      await cluster.delete(doomed);
      await settings(cluster, "new");
      second = view.refresh();
    });

    await view.refresh();
    await second;

    expect(history).toEqual(["new"]);
    await settings(cluster, "later");
    await eventually(() => expect(history).toEqual(["new", "later,new"]));
  });

  test("a view is not current while its watch is refused", async ({ cluster, proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    const view = await client.read.watch("ConfigMap", ours(cluster), () => {});
    proxy.answer(watchOf("configmaps"), { status: 503 }, { times: Infinity });
    proxy.cutWatches();
    await proxy.waitFor(watchOf("configmaps"), 3);
    expect(view.current).toBe(false);
    proxy.clearRules();
    await eventually(() => expect(view.current).toBe(true));
  });
});

describe.concurrent("writing", () => {
  test("a patch is under its resourceVersion, and only what is stored is in the journal", async ({
    cluster,
  }) => {
    const stale = await settings(cluster, "a", { old: "1", kept: "1" });
    using client = openConnection({ kubeconfig: cluster.kubeconfig });
    using checking = openConnection({ kubeconfig: cluster.kubeconfig }, { checkMode: true });
    const patch = { metadata: { labels: { more: "1" } }, data: { old: null, new: "é" } };

    const foreseen = await checking.write.patch("ConfigMap", stale, patch);
    expect(await cluster.audit.requests()).toEqual([]);
    const stored = await client.write.patch("ConfigMap", stale, patch);
    await expect(client.write.patch("ConfigMap", stale, patch)).rejects.toMatchObject({ status: 409 });
    await client.write.create("Lease", { metadata: { namespace: cluster.namespace, name: "lock" } });

    expect(stored).toMatchObject({ data: foreseen.data, metadata: { labels: foreseen.metadata.labels } });
    expect(foreseen.data).toEqual({ kept: "1", new: "é" });
    expect(stored.metadata.managedFields!.map(({ manager }) => manager)).toContain("slipway");
    expect(client.write.journal).toEqual([`patch ConfigMap ${cluster.namespace}/a`]);
    expect(checking.write.journal).toEqual(client.write.journal);
  });

  test("an eviction whose reply was lost is not sent again, to the pod or its namesake", async ({
    cluster,
    proxy,
  }) => {
    const on = await cluster.node();
    const [slow, replaced]: any[] = await Promise.all([
      cluster.pod({ on, neverStops: true }),
      cluster.pod({ on, name: "db-0" }),
    ]);
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    proxy.loseReply(anyEviction, { times: 2 });
    proxy.after(evictionOf(replaced), async () => {
      await cluster.remove(replaced);
      await cluster.pod({ on, name: "db-0" });
    });

    await client.write.evict(slow, {});
    await expect(client.write.evict(replaced, {})).rejects.toMatchObject({ status: 409 });

    expect(proxy.requests.filter(anyEviction)).toHaveLength(2);
    expect(client.write.journal).toHaveLength(2);
  });

  test.for(["evict", "deletePod"] as const)("%s spares a namesake", async (verb, { cluster }) => {
    const pod = await podOn(cluster);
    using client = openConnection({ kubeconfig: cluster.kubeconfig });
    const namesake = { ...pod, metadata: { ...pod.metadata, uid: "another" } };

    await expect(client.write[verb](namesake, {})).rejects.toMatchObject({ status: 409 });
    expect(client.write.journal).toEqual([]);
    await client.write[verb](pod, { gracePeriodSeconds: 0 });
    expect(await cluster.find(pod)).toBeUndefined();
  });

  test.for([
    [1, 429, /disruption budget/],
    [2, 500, /more than one PodDisruptionBudget/],
  ] as const)(
    "%i budgets refuse an eviction at once",
    async ([budgets, status, words], { cluster, proxy }) => {
      const pod: any = await cluster.pod({ on: await cluster.node(), labels: { app: "a" } });
      for (let i = 0; i < budgets; i++) await cluster.budget(pod, { minAvailable: 1 });
      using client = openConnection({ kubeconfig: proxy.kubeconfig });

      await expect(client.write.evict(pod, {})).rejects.toMatchObject({
        status,
        message: expect.stringMatching(words),
      });

      expect(proxy.requests).toHaveLength(1);
      expect(client.write.journal).toEqual([]);
    },
  );

  test.for([
    failure(429, 'admission webhook "guard.example.com" denied the request: not yet'),
    failure(500, 'Internal error occurred: failed calling webhook "guard.example.com"'),
  ])("$message is not retried", async (body, { cluster, proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    proxy.answer(anyEviction, { status: body.code, body });
    const pod: any = { metadata: { namespace: cluster.namespace, name: "a", uid: "1" } };
    await expect(client.write.evict(pod, {})).rejects.toMatchObject({
      status: body.code,
      message: body.message,
    });
    expect(client.write.journal).toEqual([]);
  });

  test.for([
    [503, 1],
    [429, 0],
  ])("a write that is stopped amid %i replies names them", async ([status, entries], { cluster, proxy }) => {
    const object = await settings(cluster, "a");
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    proxy.answer(anyWrite, { status: status!, retryAfter: 60 });
    const writing = client.write.patch("ConfigMap", object, {}).catch((error) => error);
    await proxy.waitFor((request) => request.status === status);
    await client.read.get("Namespace", home);
    await client.read.get("Namespace", home);

    client.controller.abort(new Stopped("deadline", "timed out"));

    expect(await writing).toMatchObject({
      by: "deadline",
      message: expect.stringMatching(`^timed out; .* ${status} `),
    });
    expect(client.write.journal).toHaveLength(entries!);
  });
});

describe.concurrent("a server that is not as it should be", () => {
  test.for([401, 403, 404])("a %i just after a reconnect is not final", async (status, { proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    await client.read.get("Namespace", home);
    proxy.drop(anyRequest);
    proxy.answer(anyRequest, { status }, { times: 2 });
    expect(await client.read.get("Namespace", home)).toBeDefined();
  });

  test.for([
    { status: 200, body: "<html>Sign in</html>" },
    { status: 200, body: { paths: [] } },
    { status: 302, body: "Found" },
    { status: 404, body: "<h1>Not Found</h1>" },
  ])("$status $body is not taken for an empty list", async (answer, { proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    proxy.answer(anyRequest, answer);
    await expect(client.read.list("Pod")).rejects.toThrow(/does not answer as a Kubernetes API server/);
  });

  test("one that never answers is given up, by name and cause", async ({ proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig }, { patience: 0.3 });
    proxy.close();
    const message = `cannot reach the API server at ${proxy.url}: connection refused`;
    await expect(client.read.list("Pod")).rejects.toEqual(new InputError(message));
  });
});

test("calls and views ride through a restart of the API server", async ({ cluster }) => {
  const { kubeconfig } = await cluster.account([
    { apiGroups: [""], resources: ["configmaps"], verbs: ["*"] },
  ]);
  using client = openConnection({ kubeconfig }, { patience: 0 });
  const view = await client.read.watch("ConfigMap", ours(cluster), () => {});

  await controlPlane.stopApiServer();
  await eventually(() => expect(view.current).toBe(false));
  const metadata = { namespace: cluster.namespace, name: "a", labels: { ours: "yes" } };
  await Promise.all([client.write.create("ConfigMap", { metadata }), controlPlane.startApiServer()]);

  await eventually(() => expect(view.current && namesIn(view.items.values())).toEqual(["a"]));
});
