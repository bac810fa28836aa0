import { setTimeout as sleep } from "node:timers/promises";
import { Cluster } from "../test/support/cluster.ts";
import { median, printTable, progress } from "./report.ts";
import { measure, type Sample, type Tool } from "./tools.ts";

export const POD_TIMING = { startMs: 1000, stopMs: 500 };

export interface Work {
  title: string;
  pods: number;
  maxUnavailable?: number;
}

export const WORK = {
  empty: { title: "an empty node", pods: 0 },
  "20": { title: "20 pods", pods: 20 },
  "100": { title: "100 pods", pods: 100 },
  budget: { title: "8 pods under maxUnavailable: 1", pods: 8, maxUnavailable: 1 },
} satisfies Record<string, Work>;

export type Medians = Partial<Record<Tool, Sample>>;

/** Each drain moves the pods to the other of two nodes, which is then the next one to be drained. */
export async function compareDrains(work: Work, tools: Tool[], runs: number): Promise<Medians> {
  const cluster = await Cluster.open({ shared: true });
  let [full, spare] = await cluster.nodes(2);
  const reopen = (node: string) =>
    cluster.patch(["Node", node], {
      metadata: { annotations: { "slipway.k8s/cordon": null } },
      spec: { unschedulable: null },
    });
  await cluster.cordon(spare);
  const app = await cluster.deployment({ replicas: work.pods, ...POD_TIMING });
  const budget = work.maxUnavailable && (await cluster.budget(app, { maxUnavailable: work.maxUnavailable }));
  await reopen(spare);

  const samples = new Map<Tool, Sample[]>(tools.map((tool) => [tool, []]));
  for (let run = 0; run < runs; run++) {
    // Rotated, so that no tool always follows the same one.
    for (const tool of tools.map((_, index) => tools[(index + run) % tools.length]!)) {
      // Lets the controllers finish with the last run.
      await sleep(work.pods > 0 ? 500 : 100);
      const sample = await measure(cluster, tool, full);
      samples.get(tool)!.push(sample);
      progress(
        `${work.title}, run ${run + 1}: ${tool} ${sample.seconds.toFixed(2)} s, ${sample.requests} requests`,
      );
      await cluster.settled(app);
      if (budget) await cluster.waitFor(budget, ({ status }) => status.disruptionsAllowed > 0);
      await reopen(full);
      [full, spare] = [spare, full];
    }
  }
  await cluster.close();
  return summarise(work, samples);
}

function summarise(work: Work, samples: Map<Tool, Sample[]>): Medians {
  const medians: Medians = {};
  const rows = [...samples].map(([tool, taken]) => {
    const times = taken.map((sample) => sample.seconds);
    const seconds = median(times);
    const requests = median(taken.map((sample) => sample.requests));
    const megabytes = median(taken.map((sample) => sample.megabytes));
    medians[tool] = { seconds, requests, megabytes };
    const range = `${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)} s`;
    return [
      tool,
      `${seconds.toFixed(2)} s`,
      range,
      String(requests),
      megabytes ? `${megabytes.toFixed(0)} MB` : "unknown",
    ];
  });
  printTable(`Draining ${work.title}`, ["Tool", "Median", "Range", "Requests", "Peak memory"], rows);
  return medians;
}

/** The same drain, with 200 and then 2,000 pods on the cluster's other nodes. */
export async function compareClusterSizes(tools: Tool[], runs: number): Promise<[Medians, Medians]> {
  const rest = await Cluster.open({ shared: true });
  await rest.nodes(10);
  let pods = 0;
  const among = async (total: number): Promise<Medians> => {
    for (; pods < total; pods += 200) await rest.deployment({ replicas: 200 });
    return compareDrains({ title: `20 pods among ${total} others`, pods: 20 }, tools, runs);
  };
  const medians: [Medians, Medians] = [await among(200), await among(2000)];
  await rest.close();
  return medians;
}
