// npm run demo: a rolling upgrade of three nodes in the sandbox, first with --check and then for real.
import { join } from "node:path";
import { buildCollection, root } from "../scripts/tally.ts";
import { isReady } from "../test/sandbox/api.ts";
import { startSandbox } from "../test/sandbox/sandbox.ts";
import { Cluster } from "../test/support/cluster.ts";

const announce = (text: string): void => console.log(`\n==> ${text}\n`);

async function populate(cluster: Cluster): Promise<void> {
  const timing = { startMs: 1000, stopMs: 500 };
  await cluster.nodes(3, { version: `v1.${cluster.minor - 1}.0` });
  const [web, api, database] = await Promise.all([
    cluster.deployment({ name: "web", replicas: 4, ...timing }),
    cluster.deployment({
      name: "api",
      replicas: 3,
      volumes: [{ name: "keys", secret: { secretName: "api" } }],
      ...timing,
    }),
    cluster.statefulSet({ name: "db", replicas: 2, storage: true, ...timing }),
    cluster.daemonSet({ name: "logs", ...timing }),
    // Pods that keep ending by themselves, now and then just before their eviction.
    cluster.job({
      name: "deploy",
      replicas: 2,
      finishes: { phase: "Succeeded", afterMs: 5000 },
      spec: { completions: 100, backoffLimit: 100 },
    }),
  ]);
  await cluster.budget(web, { name: "web", maxUnavailable: 1 });
  await cluster.budget(api, { name: "api", minAvailable: 2 });
  await cluster.budget(database, { name: "db", maxUnavailable: 1 });
}

async function demonstrate(cluster: Cluster): Promise<Record<string, boolean>> {
  const version = `v${cluster.sandbox.version}`;
  const show = (kinds: string) =>
    cluster.kubectl(["get", kinds, "--namespace", cluster.namespace], { echo: true });
  const roll = async (check: boolean): Promise<boolean> => {
    announce(`ansible-playbook slipway.k8s.rolling_upgrade${check ? " --check" : ""}`);
    const vars = { slipway_upgrade_tasks: join(root, "demo/upgrade.yml"), slipway_target_version: version };
    const colour = process.stdout.isTTY && { ANSIBLE_NOCOLOR: undefined, ANSIBLE_FORCE_COLOR: "1" };
    const env = { ANSIBLE_DISPLAY_SKIPPED_HOSTS: "0", ...colour };
    return (await cluster.runPlaybook({ check, vars, env, echo: true })).status === 0;
  };

  await populate(cluster);
  await show("nodes,deployments,statefulsets,daemonsets,jobs,poddisruptionbudgets");
  const watcher = await cluster.watch();
  if (!(await roll(true))) return { "--check passed": false };
  const storedByCheck = (await cluster.audit.writes()).length;
  const hasRolled = await roll(false);

  announce("The outcome, as the API server saw it");
  await show("nodes");
  const nodes = await cluster.list("Node");
  const { breaches, maxNodesOut } = await watcher.seen();
  return {
    "--check stored nothing": storedByCheck === 0,
    [`the roll finished, with ${(await cluster.audit.evictions()).length} evictions`]: hasRolled,
    "no budget was broken": breaches.length === 0,
    "one node was out at a time": maxNodesOut === 1,
    [`every node is Ready and schedulable at ${version}`]: nodes.every(
      (node) => isReady(node) && !node.spec.unschedulable && node.status.nodeInfo.kubeletVersion === version,
    ),
  };
}

const startedAt = Date.now();
announce("Building the collection");
if (!(await buildCollection())) process.exit(1);
announce("Starting a real control plane, with three simulated nodes");
const sandbox = await startSandbox();
const cluster = await Cluster.open();
const claims = Object.entries(await demonstrate(cluster));
await cluster.close();
await sandbox.stop();
console.log(`\n${claims.map(([claim, holds]) => `${holds ? "ok    " : "FAILED"} ${claim}`).join("\n")}`);
console.log(`\nThat took ${Math.round((Date.now() - startedAt) / 1000)} s.`);
process.exitCode = claims.every(([, holds]) => holds) ? 0 : 1;
