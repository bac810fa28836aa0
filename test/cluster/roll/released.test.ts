import { readFileSync } from "node:fs";
import { expect, kubelet, test } from "../../support/index.ts";
import { statesOf, taintedNodes } from "../../support/roll.ts";
import { begun } from "../../support/run.ts";

// Each file is what that release left in a cluster, when a task failed on the second of three nodes. Never edit one.
test.for(["5a680d4", "261ae51"])(
  "a roll that %s left unfinished is finished, and its history opens",
  async (release, { cluster }) => {
    const { nodes, maps } = JSON.parse(
      readFileSync(new URL(`released/${release}.json`, import.meta.url), "utf8"),
    );
    const { id, target } = JSON.parse(maps["slipway-roll"].data.roll);
    await cluster.node({ version: target });
    await cluster.nodes(2, { version: "v1.33.0" });
    await cluster.runCli(["cordon", "node2"]);
    for (const [name, { annotations }] of Object.entries<any>(nodes))
      await cluster.patch(["Node", name], { metadata: { annotations } });
    for (const [name, content] of Object.entries<any>(maps))
      await cluster.create({ kind: "ConfigMap", metadata: { name, namespace: "kube-system" }, ...content });
    // A roll without a name is joined only within a week of its last run.
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    await cluster.create({
      kind: "Lease",
      metadata: { name: "slipway-roll", namespace: "kube-system" },
      spec: { renewTime },
    });

    const run = await begun(cluster, { target_version: target, accept: ["VersionSkew"] });
    expect(run.waves).toEqual([["node2"], ["node3"]]);
    for (const [node] of run.waves) {
      await run.until("upgrade", node);
      await kubelet.restart(node, { version: target });
      await run.goOn();
    }

    expect([await statesOf(cluster), await taintedNodes(cluster)]).toEqual([Array(3).fill(target), []]);
    expect((await cluster.runCli(["history", "-o", "json"])).json().rolls).toMatchObject([
      { id, state: "finished", nodes_done: 3 },
    ]);
  },
);
