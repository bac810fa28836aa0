// npm run demo: a rolling upgrade of a production-like cluster in the sandbox, first with --check and then for real.
import { join } from "node:path";
import { root } from "../scripts/packaging/files.ts";
import { buildCollection } from "../scripts/run.ts";
import { startSandbox } from "../test/sandbox/sandbox.ts";
import { Cluster } from "../test/support/cluster.ts";
import { buildProduction } from "../test/support/production.ts";

const announce = (text: string): void => console.log(`\n==> ${text}\n`);

async function demonstrate(cluster: Cluster): Promise<Record<string, boolean>> {
  const production = await buildProduction(cluster, { startMs: 500, rebuildMs: 3000 });
  const show = (kinds: string) => cluster.kubectl(["get", kinds, "--all-namespaces"], { echo: true });
  const roll = async (check: boolean): Promise<boolean> => {
    announce(
      `ansible-playbook slipway.k8s.rolling_upgrade -e '${JSON.stringify(production.vars)}'${check ? " --check" : ""}`,
    );
    const vars = { ...production.vars, slipway_upgrade_tasks: join(root, "demo/upgrade.yml") };
    const colour = process.stdout.isTTY && { ANSIBLE_NOCOLOR: undefined, ANSIBLE_FORCE_COLOR: "1" };
    const env = { ANSIBLE_DISPLAY_SKIPPED_HOSTS: "0", ...colour };
    return (await cluster.runPlaybook({ check, vars, env, echo: true })).status === 0;
  };

  await show("nodes,deployments,statefulsets,daemonsets,jobs,poddisruptionbudgets");
  const outcome = await production.watch();
  if (!(await roll(true))) return { "--check passed": false };
  const storedByCheck = (await cluster.audit.writes()).length;
  const hasRolled = await roll(false);

  announce("The outcome, as the API server saw it");
  await show("nodes,deployments,statefulsets,jobs");
  return {
    "--check stored nothing": storedByCheck === 0,
    [`the roll finished, with ${(await cluster.audit.evictions()).length} evictions`]: hasRolled,
    ...(await outcome()),
  };
}

const startedAt = Date.now();
announce("Building the collection");
if (!(await buildCollection())) process.exit(1);
announce(
  "Starting a real control plane, with six simulated nodes and stand-ins for Longhorn and CloudNativePG",
);
const sandbox = await startSandbox();
const cluster = await Cluster.open();
const claims = Object.entries(await demonstrate(cluster));
await cluster.close();
await sandbox.stop();
console.log(`\n${claims.map(([claim, holds]) => `${holds ? "ok    " : "FAILED"} ${claim}`).join("\n")}`);
console.log(`\nThat took ${Math.round((Date.now() - startedAt) / 1000)} s.`);
process.exitCode = claims.every(([, holds]) => holds) ? 0 : 1;
