import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  expect,
  kubelet,
  kubeletTask,
  requestTo,
  temporaryFolder,
  test,
  watchOf,
} from "../../support/index.ts";
import type { Cluster } from "../../support/index.ts";

/** Nothing can delete an NFS volume, so releasing it makes it Failed. */
async function breakVolume(cluster: Cluster, name: string) {
  const volume = await cluster.pv({ name, policy: "Delete", type: "nfs" });
  await cluster.remove(await cluster.pvc({ volume }));
  await cluster.waitFor(volume, ({ status }) => status.phase === "Failed");
}

const nothing = [{ name: "Do nothing", "ansible.builtin.raw": "true" }];

test("the upgrade waits for a detach and an NFS mount, and not for what was broken before", async ({
  cluster,
  proxy,
}) => {
  await cluster.nodes(2);
  for (const [on, name, type] of [
    ["node1", "disk", "csi"],
    ["node2", "share", "nfs"],
  ] as const) {
    await cluster.pvc({ name, volume: await cluster.pv({ name, type }) });
    await cluster.pod({ on, claims: [name] });
  }
  await Promise.all([
    kubelet.holdDetach("disk"),
    kubelet.holdMount("share"),
    breakVolume(cluster, "broken-before"),
    cluster.deployment({ on: "node1", state: "crash-loop" }),
  ]);
  const folder = temporaryFolder();
  const upgraded = (node: string) => existsSync(join(folder, node));
  const keepTheTable = `cat {{ slipway_mountinfo_path }} > ${folder}/{{ inventory_hostname }}`;

  const roll = cluster.runPlaybook({
    tasks: [{ name: "Keep the mount table", "ansible.builtin.raw": keepTheTable }],
    vars: { slipway_kubeconfig: proxy.kubeconfig, slipway_drain: { delete_options: { force: true } } },
  });

  // A wait that opens its watch again is still waiting.
  await proxy.waitFor(watchOf("volumeattachments"));
  await proxy.waitFor(watchOf("volumeattachments"), 2);
  expect(upgraded("node1")).toBe(false);
  await kubelet.releaseDetach("disk");

  await roll.waitForOutput("mount(s) have yet to go");
  expect([upgraded("node1"), upgraded("node2")]).toEqual([true, false]);
  await kubelet.releaseMount("share");

  const { status, output } = await roll;
  expect(status, output).toBe(0);
  expect(readFileSync(join(folder, "node2"), "utf8")).not.toContain("kubernetes.io~nfs");
  expect(output).toMatch(/WARNING.*DeleteFailed: PersistentVolume\s+broken-before/s);
});

test("a volume that breaks during the roll fails it", async ({ cluster, proxy }) => {
  await cluster.node();
  proxy.before(requestTo("PATCH", "/nodes/node1"), () => breakVolume(cluster, "broken-since"));

  const { status, output } = await cluster.runPlaybook({
    tasks: nothing,
    vars: { slipway_kubeconfig: proxy.kubeconfig },
  });

  expect(status, output).not.toBe(0);
  expect(output).toMatch(/DeleteFailed: PersistentVolume broken-since.*a volume broke during the roll/s);
});

test("an app that the roll broke stops it before the next node", async ({ cluster }) => {
  await cluster.nodes(2);
  await cluster.deployment({ name: "web", on: "node1" });
  await kubelet.affectPods({ node: "node2" }, { state: "image-pull" });

  const options = {
    tasks: nothing,
    vars: {
      slipway_timeout: 4,
      slipway_drain: { timeout: 60, surge: false },
      slipway_prefer_upgraded: false,
    },
  };

  for (const check of [false, true]) {
    const { status, output } = await cluster.runPlaybook({ ...options, check });
    expect(status, output).not.toBe(0);
    expect(output).toMatch(/PodNotReady.*web.*cannot pull the image/);
  }
  expect(await cluster.isCordoned("node1")).toBe(false);
  expect((await cluster.audit.writes()).filter(({ name }) => name === "node2")).toEqual([]);
});

test("a Ready that is left from before the upgrade is not believed", async ({ cluster }) => {
  await cluster.node();

  const { status, output } = await cluster.runPlaybook({
    tasks: [kubeletTask("stop")],
    vars: { slipway_timeout: 4 },
  });

  expect(status, output).not.toBe(0);
  expect(output).toMatch(/NodeNotReady.*no heartbeat/);
  expect(await cluster.isCordoned("node1")).toBe(true);
});
