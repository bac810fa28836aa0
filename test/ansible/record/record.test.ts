import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, temporaryFolder, test, type Manifest } from "../../support/index.ts";
import { shippedAccount } from "../../support/rbac.ts";
import { upgradeIn } from "../../support/roll.ts";

test("a roll is watched and paused, and its record over both runs agrees with an independent watcher", async ({
  cluster,
}) => {
  const { old, target, tasks } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  const [web, surged, single, slow] = await Promise.all([
    cluster.deployment({ name: "web", replicas: 4, startMs: 300, hasIp: true }),
    cluster.deployment({ name: "surged", on: "node1", startMs: 300, hasIp: true }),
    cluster.statefulSet({ name: "single", replicas: 1, on: "node2", startMs: 1000, hasIp: true }),
    cluster.pod({ name: "slow", on: "node1", neverStops: true }),
  ]);
  await Promise.all([
    cluster.budget(web, { maxUnavailable: 1 }),
    cluster.budget(surged, { minAvailable: 1 }),
  ]);
  for (const { metadata, spec } of [web, surged, single])
    await cluster.create({
      kind: "Service",
      metadata: { name: metadata.name },
      spec: { selector: spec.selector.matchLabels, ports: [{ port: 80 }] },
    });
  const { kubeconfig } = await shippedAccount(cluster, "roll");
  const page = join(temporaryFolder(), "page.html");
  const vars = {
    slipway_kubeconfig: kubeconfig,
    slipway_name: "january",
    slipway_target_version: target,
    slipway_canary: "node1",
    slipway_drain: { surge: true, force_pods: ["*/slow"] },
    slipway_report: page,
  };
  const textOf = async (command: string) => (await cluster.runCli([command])).stdout;
  const watcher = await cluster.watch();

  const checked = await cluster.runPlaybook({ tasks, vars, check: true });
  expect(checked.status, checked.output).toBe(0);
  expect(readFileSync(page, "utf8")).toMatch(
    /This roll is feasible[^]*<dt>Context<[^]*<dd>january<[^]*Data that is lost[^]*\/slow<[^]*a successor starts first/,
  );

  const running = cluster.runPlaybook({ tasks, vars });
  await cluster.waitFor(slow, ({ metadata }) => metadata.deletionTimestamp);
  const following = cluster.runCli(["status", "--watch"]);
  await following.waitForOutput("/slow");
  expect(await textOf("status")).toMatch(/^Run by .+\n[^]*^Waiting [^]*\/slow/m);
  expect(await cluster.runCli(["pause"])).toMatchObject({ status: 0 });
  await cluster.remove(slow);
  const first = await running;
  expect(first.status, first.output).toBe(0);
  expect((await following).stdout).toMatch(/^0 of 2 nodes done, wave 1 of 2[^]*node1: cordoned[^]*is paused/);
  expect(await textOf("history")).toMatch(/january +\w+ +paused +1\/2/);

  expect((await cluster.runCli(["skip", "node2", "--dry-run"])).stdout).toContain("node2 would be skipped");
  expect(await cluster.runCli(["resume"])).toMatchObject({ status: 0 });
  const second = await cluster.runPlaybook({ tasks, vars });
  expect(second.status, second.output).toBe(0);

  const report = (await cluster.runCli(["report", "january", "-o", "json"])).json();
  const seen = await watcher.seen();
  const evictions = (await cluster.audit.evictions()).map(({ name }) => name);
  const gone = seen.removed.filter(({ metadata }) => evictions.includes(metadata.name));
  expect(seen.removed).toEqual(gone);
  const named = (name: string) => report.workloads.find((one: Manifest) => one.name === name);
  expect(report).toMatchObject({
    roll: { state: "finished", evicted: evictions.length },
    observed: { coverage: "all", services: true },
    dark_services: [{ name: "single", planned: true, seconds: expect.toSatisfy((time) => time > 0.5) }],
    predicted: { seconds: expect.any(Number), downtime: [{ name: "single" }] },
    nodes: ["node1", "node2"].map((name) => ({
      name,
      version_before: old.version,
      version_after: target,
      evicted: gone.filter(({ spec }) => spec.nodeName === name).length,
      surges: [{ name: "surged" }],
    })),
  });
  for (const [workload, before] of [
    [web, 4],
    [surged, 1],
    [single, 1],
  ] as const) {
    const { name } = workload.metadata;
    const { evicted, observed, lowest_ready = before } = named(name);
    const removed = gone.filter(({ metadata }) => metadata.name.startsWith(`${name}-`));
    expect([name, evicted, observed, lowest_ready]).toEqual([
      name,
      removed.length,
      true,
      seen.minReady(workload),
    ]);
  }
  expect(named("single")).toMatchObject({
    lowest_ready: 0,
    seconds_at_lowest: expect.toSatisfy((time) => time > 0.5),
  });
  expect(readFileSync(page, "utf8")).toContain("The roll january has finished");
});
