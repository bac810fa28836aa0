import { Informer } from "../test/sandbox/informer.ts";
import { controlPlane, kubelet } from "../test/sandbox/sandbox.ts";
import { waitFor } from "../test/sandbox/wait.ts";
import { Cluster } from "../test/support/cluster.ts";
import { inLanes } from "../test/support/lanes.ts";
import { kubeletTask } from "../test/support/runners.ts";
import { printTable } from "./report.ts";

/** Times the start of a roll of many empty nodes, and its first wave. The roll is then killed. */
export async function measureStart(hosts: number): Promise<void> {
  const cluster = await Cluster.open();
  const [old, target] = [`v1.${cluster.minor - 1}.0`, `v${cluster.sandbox.version}`];
  // So many heartbeats would take a core. Each kubelet is silent until its upgrade, and no controller notices.
  await controlPlane.pauseControllers();
  await inLanes({ from: 1, count: hosts, lanes: 10 }, async () =>
    kubelet.stop(await cluster.node({ version: old })),
  );
  const cordonedAt: number[] = [];
  const cordoned = new Informer(cluster.api, "/api/v1/nodes?fieldSelector=spec.unschedulable%3Dtrue");
  await cordoned.start((now, before) => now && !before && cordonedAt.push(Date.now()));
  cluster.onClose(() => cordoned.stop());

  const startedAt = Date.now();
  let hasEnded = false;
  const rolling = cluster.runPlaybook({
    tasks: [kubeletTask(target)],
    vars: { slipway_target_version: target },
  });
  void rolling.finally(() => (hasEnded = true));
  const wave = async (number: number): Promise<number> => {
    await waitFor(`wave ${number}`, () => hasEnded || cordonedAt.length >= number, { timeoutMs: 600_000 });
    if (hasEnded) throw new Error(`The roll ended before wave ${number}:\n${rolling.output().slice(-3000)}`);
    return cordonedAt[number - 1]!;
  };
  const first = await wave(1);
  cluster.audit.mark();
  const second = await wave(2);
  const lists = (await cluster.audit.requests()).filter(
    ({ verb, resource, uri }) => verb === "list" && resource === "nodes" && !/Selector=|continue=/.test(uri),
  );
  rolling.kill();

  printTable(
    `A roll of ${hosts} hosts, one at a time`,
    ["The first wave begins after", "It takes", "Its lists of all Nodes"],
    [
      [
        ...[first - startedAt, second - first].map((ms) => `${(ms / 1000).toFixed(1)} s`),
        String(lists.length),
      ],
    ],
  );
  await cluster.close();
}
