import { conditionOf, expect, test, waitFor, type Cluster } from "../support/index.ts";
import { podTemplate } from "../support/manifests.ts";
import { barrier, statesOf, upgradeIn } from "../support/roll.ts";

/** A CronJob for every minute, whose Jobs cannot be retried. It has missed a run, so one starts at once. */
async function startCronJob(cluster: Cluster, name: string, afterMs: number): Promise<void> {
  const template = podTemplate(
    { labels: { app: name }, finishes: { phase: "Succeeded", afterMs } },
    undefined,
  );
  const spec = { schedule: "* * * * *", jobTemplate: { spec: { backoffLimit: 0, template } } };
  const cronJob = await cluster.create({ kind: "CronJob", metadata: { name }, spec });
  await cluster.patchStatus(cronJob, { lastScheduleTime: new Date(Date.now() - 120_000).toISOString() });
  await waitFor(
    `a pod of ${name}`,
    async () => (await cluster.list("Pod", { labels: { app: name } })).length,
  );
}

test.for([1, 2])("the defaults roll %i node(s) with a CronJob every minute", async (count, { cluster }) => {
  const { old, target, tasks } = upgradeIn(cluster);
  const nodes = await cluster.nodes(count, old);
  const workloads = await Promise.all([
    cluster.deployment({ name: "lone" }),
    cluster.statefulSet({ name: "members", replicas: 3 }),
  ]);
  const service = { type: "LoadBalancer", selector: { app: "lone" }, ports: [{ port: 80 }] };
  await cluster.create({ kind: "Service", metadata: { name: "lone" }, spec: service });
  const drained = barrier("inventory_hostname == 'node1'");
  await startCronJob(cluster, "before", 8000);

  const rolling = cluster.runPlaybook({
    tasks: [drained.task, ...tasks],
    vars: { slipway_target_version: target, slipway_load_balancer_wait: 1 },
  });
  await Promise.race([drained.reached(), rolling]);
  await startCronJob(cluster, "meanwhile", 2000);
  drained.open();
  const { status, output } = await rolling;

  expect(status, output).toBe(0);
  expect(await statesOf(cluster)).toEqual(nodes.map(() => target));
  for (const workload of workloads) await cluster.settled(workload);
  const jobs = await cluster.list("Job");
  expect(jobs.length).toBeGreaterThanOrEqual(2);
  for (const job of jobs) {
    const ended = await cluster.waitFor(job, ({ status }) => status.succeeded || status.failed);
    expect(ended.status.failed ?? conditionOf(ended, "Failed"), job.metadata.name).toBeUndefined();
  }
});
