import { eventually, expect } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { rollStatus } from "../../support/roll.ts";
import { begun } from "../../support/run.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";
const WAIT = 2;

const balance = (cluster) =>
  cluster.create({
    kind: "Service",
    metadata: { name: "front", namespace: cluster.namespace },
    spec: { type: "LoadBalancer", selector: { app: "front" }, ports: [{ port: 80 }] },
  });

const excluded = async (cluster) =>
  (await cluster.list("Node"))
    .filter(({ metadata }) => EXCLUDED in metadata.labels)
    .map(({ metadata }) => metadata.name);

const recordOf = async (cluster, node) =>
  JSON.parse((await cluster.get(["Node", node])).metadata.annotations["slipway.k8s/upgrade"]);

const seconds = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

inLane(
  "a node leaves the balancers unasked, a wait before its tasks, and the next only once it is back in them",
  async ({ cluster }) => {
    const [first, second] = await cluster.nodes(3);
    await balance(cluster);
    const run = await begun(cluster, { load_balancer_wait: WAIT });

    await run.until("upgrade", first);
    const { excludedAt, log } = await recordOf(cluster, first);
    expect(await excluded(cluster)).toEqual([first]);
    expect(seconds(excludedAt, log.times.upgrading)).toBeGreaterThanOrEqual(WAIT);
    await run.goOn();
    expect(await excluded(cluster)).toEqual([]);

    await run.until("upgrade", second);
    const rejoined = (await recordOf(cluster, first)).log.times.verified;
    expect(seconds(rejoined, (await recordOf(cluster, second)).excludedAt)).toBeGreaterThanOrEqual(WAIT);
  },
);

inLane(
  "without a LoadBalancer Service no node is labelled, and the last that can serve only as its tasks begin",
  async ({ cluster }) => {
    const [last, other] = await cluster.nodes(2);
    const hosts = [{ name: last }];
    const plain = await begun(cluster, { hosts });
    await plain.until("upgrade", last);
    expect(await excluded(cluster)).toEqual([]);
    await plain.goOn();

    await Promise.all([
      balance(cluster),
      cluster.patch(["Node", other], { metadata: { labels: { [EXCLUDED]: "" } } }),
    ]);
    const run = await begun(cluster, { hosts, load_balancer_wait: "1h" });
    await run.until("read", last);
    expect(await excluded(cluster)).toEqual([other]);
    await run.goOn("upgrade");
    expect(await excluded(cluster)).toEqual([last, other]);
    await run.goOn();
    expect(await excluded(cluster)).toEqual([other]);
  },
);

inLane(
  "after a kill the wait goes on from when the node left, and an abort puts back only a node that is untouched",
  async ({ cluster }) => {
    const [first] = await cluster.nodes(2);
    await balance(cluster);
    const leaveAndDie = async () => {
      const killed = await begun(cluster, { load_balancer_wait: "1h", takeover: true });
      const turn = killed.turn(first).catch(() => undefined);
      await eventually(async () =>
        expect((await rollStatus(cluster)).waiting?.headline).toContain("load balancers"),
      );
      killed.call.kill();
      await turn;
      expect([await excluded(cluster), killed.orders]).toEqual([
        [first],
        expect.not.arrayContaining([`upgrade:${first}`]),
      ]);
    };
    await leaveAndDie();
    await cluster.runCli(["abort"]);
    expect(await excluded(cluster)).toEqual([]);

    await leaveAndDie();
    const { excludedAt } = await recordOf(cluster, first);
    await (await begun(cluster, { load_balancer_wait: WAIT, takeover: true })).until("upgrade", first);
    expect(await recordOf(cluster, first)).toMatchObject({ excludedAt, phase: "upgrading" });
    await cluster.runCli(["abort"]);
    expect((await rollStatus(cluster)).warnings.join()).toContain("kept out of the load balancers");
    await cluster.runCli(["uncordon", first]);
    expect(await excluded(cluster)).toEqual([]);
  },
);
