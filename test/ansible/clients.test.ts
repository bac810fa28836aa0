import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startBalancer } from "../support/clients/balancer.ts";
import { startRequests, whoLost } from "../support/clients/load.ts";
import { byRole, rollUnderLoad } from "../support/clients/scene.ts";
import { httpService } from "../support/clients/workloads.ts";
import { hasHaproxy } from "../support/haproxy.ts";
import { ansibleVersion, eventually, expect, ROOT, temporaryFolder, test } from "../support/index.ts";
import { restartTask } from "../support/restart-task.ts";
import { upgradeIn } from "../support/roll.ts";

test.runIf(hasHaproxy)("a roll loses no request, no write to etcd and no Job", async ({ cluster }) => {
  const scene = { nodes: 4, downMs: 1500, jobMs: 8000 };

  const { requests, writes, jobsLost } = await rollUnderLoad(cluster, scene, byRole(2));

  expect(whoLost(requests, writes)).toEqual([]);
  expect(jobsLost).toBe(0);
  expect(requests.sent).toBeGreaterThan(800);
  expect(writes.sent).toBeGreaterThan(80);
});

// Only the newest Ansible is installed with community.general.
test.runIf(hasHaproxy && ansibleVersion().startsWith("2.20"))(
  "the manual's hooks keep each node out of HAProxy while it reboots",
  async ({ cluster }) => {
    const { old, target } = upgradeIn(cluster);
    await cluster.nodes(2, old);
    const { deployment, service } = await httpService(cluster, "web", 2, { type: "NodePort" });
    await cluster.settled(deployment);
    await cluster.budget(deployment, { maxUnavailable: 1 });
    const balancer = await startBalancer(cluster, [service]);
    const cwd = temporaryFolder();
    const page = readFileSync(join(ROOT, "docs/load-balancers.md"), "utf8");
    for (const [, name, text] of page.matchAll(/^```yaml\n# (\S+)\n([^]*?)^```/gm))
      writeFileSync(join(cwd, name!), text!);
    const here = { haproxy_host: "localhost", haproxy_socket: balancer.socket, ansible_become: false };
    const stopRequests = startRequests(balancer.urls);

    const { status, output } = await cluster.runPlaybook({
      cwd,
      tasks: [restartTask({ version: target, downMs: 1500 })],
      vars: { slipway_target_version: target },
      args: ["-e", "@haproxy.yml", "-e", JSON.stringify(here)],
    });

    const requests = await stopRequests();
    expect(status, output).toBe(0);
    expect(whoLost(requests)).toEqual([]);
    expect(requests.sent).toBeGreaterThan(300);
    // A server that was just enabled is "UP 1/2" until its next check.
    await eventually(async () =>
      expect(await balancer.states()).toEqual({ "web/node1": "UP", "web/node2": "UP" }),
    );
  },
);
