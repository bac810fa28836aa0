import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { describe, expect, kubelet, temporaryFile, test, watchOf } from "../../support/index.ts";
import type { Cluster, Manifest } from "../../support/index.ts";

const codesOf = ({ findings }: Manifest) =>
  findings.map(({ severity, code }: Manifest) => `${severity} ${code}`);
const slurp = (cluster: Cluster, node: string) => readFileSync(cluster.mountinfoPath(node), "base64");

async function podWithVolume(cluster: Cluster, on: string, options: Manifest = {}) {
  const volume = await cluster.pv(options);
  const claim = await cluster.pvc({ volume });
  const pod = await cluster.pod({ on, claims: [claim.metadata.name] });
  return { pod, volume: volume.metadata.name, claim: `${cluster.namespace}/${claim.metadata.name}` };
}

async function evict(cluster: Cluster, pod: Manifest) {
  await cluster.delete(pod);
  await cluster.waitUntilGone(pod);
}

describe.concurrent("wait_for_unmount", () => {
  test("names a detach that is held back, and returns once it is let go", async ({ cluster }) => {
    const name = await cluster.node();
    const { pod, volume, claim } = await podWithVolume(cluster, name);
    await kubelet.holdDetach(volume);
    await evict(cluster, pod);
    const attachment = (await cluster.list("VolumeAttachment")).find(({ spec }) => spec.nodeName === name)!;
    await cluster.waitFor(attachment, ({ metadata }) => metadata.deletionTimestamp);
    await cluster.patchStatus(attachment, { detachError: { message: "rpc error: disk is busy" } });

    const [held, checked] = await Promise.all([
      cluster.runModule("wait_for_unmount", { name, timeout: 1 }),
      cluster.runModule("wait_for_unmount", { name }, { check: true }),
    ]);

    expect(held).toMatchObject({ failed: true, changed: false, sources: ["api"], mounts: [] });
    expect(held.volumes).toMatchObject([{ name: volume, claim, attachment: attachment.metadata.name }]);
    expect(codesOf(held)).toEqual(["error VolumeAttached", "info NotChecked"]);
    expect(held.msg).toMatch(/only the API was consulted.*disk is busy/s);
    expect(checked.failed).toBe(false);
    expect(codesOf(checked)).toContain("warning VolumeAttached");

    const waiting = cluster.runCli(["wait-for-unmount", name, "-o", "json"]);
    await waiting.waitForOutput(volume);
    await kubelet.releaseDetach(volume);
    expect((await waiting).json()).toMatchObject({ failed: false, volumes: [] });
    expect(await cluster.audit.writes()).toEqual([]);
  });

  test("sees an NFS mount only in the table, which it reads again while waiting", async ({ cluster }) => {
    const name = await cluster.node({ kubeletRoot: "/data/my kubelet" });
    const { pod, volume, claim } = await podWithVolume(cluster, name, { type: "nfs" });
    await kubelet.holdMount(volume);
    await evict(cluster, pod);

    const [blind, given] = await Promise.all([
      cluster.runModule("wait_for_unmount", { name }),
      cluster.runModule("wait_for_unmount", { name, mountinfo: slurp(cluster, name), timeout: 0 }),
    ]);

    expect(blind.failed).toBe(false);
    expect(codesOf(given)).toEqual(["error VolumeMounted"]);
    const path = `/data/my kubelet/pods/${pod.metadata.uid}/volumes/kubernetes.io~nfs/${volume}`;
    expect(given.mounts).toMatchObject([{ path, type: "nfs4", volume, claim, blocking: true }]);
    expect(readFileSync(cluster.mountinfoPath(name), "utf8")).toContain(given.mounts[0].pattern);

    const waiting = cluster.runCli([
      "wait-for-unmount",
      name,
      "--mountinfo-path",
      cluster.mountinfoPath(name),
    ]);
    await waiting.waitForOutput(volume);
    await kubelet.releaseMount(volume);
    expect((await waiting).status).toBe(0);
  });

  test("warns of the tmpfs mounts of finished and deleted pods", async ({ cluster }) => {
    const name = await cluster.node();
    const token = cluster.unique("token");
    await kubelet.holdMount(token);
    const volumes = [{ name: token, secret: { secretName: "token" } }];
    const finished = await cluster.pod({ on: name, volumes, finishes: { phase: "Succeeded" } });
    await cluster.pod({ on: name, volumes });
    const [leaked] = await kubelet.leakMount(name, {
      volume: "scratch",
      source: { emptyDir: { medium: "Memory" } },
    });

    const result = await cluster.runModule("wait_for_unmount", {
      name,
      mountinfo_path: cluster.mountinfoPath(name),
    });

    expect(result.failed).toBe(false);
    expect(codesOf(result)).toEqual(["warning LeakedMount", "warning LeakedMount"]);
    expect(result.mounts).toMatchObject([
      { volume: token, pod: `${cluster.namespace}/${finished.metadata.name}`, blocking: false },
      { volume: "scratch", path: leaked, blocking: false },
    ]);
    expect(result.warnings.join()).toContain(leaked);
  });

  test("does not wait for the volumes of pods that stay", async ({ cluster }) => {
    const name = await cluster.node();
    const claim = await cluster.pvc({ volume: await cluster.pv() });
    const [, , { pod }] = await Promise.all([
      cluster.daemonSet({ claims: [claim.metadata.name] }),
      cluster.mirrorPod({ on: name, volumes: [{ name: "share", nfs: { server: "127.0.0.1", path: "/a" } }] }),
      podWithVolume(cluster, name),
    ]);
    const args = { name, mountinfo: slurp(cluster, name), timeout: 20 };

    const [result, checked] = await Promise.all([
      cluster.runModule("wait_for_unmount", args),
      cluster.runModule("wait_for_unmount", args, { check: true }),
    ]);

    expect(result).toMatchObject({ failed: false, volumes: [], mounts: [] });
    expect(result.findings).toMatchObject([
      { code: "VolumeKept", severity: "warning", object: { name: pod.metadata.name } },
    ]);
    expect(checked.warnings).toEqual([]);
  });

  test("never takes a table that has become unreadable for a clear one", async ({ cluster, proxy }) => {
    const name = await cluster.node();
    await kubelet.leakMount(name, { volume: "share", source: { nfs: { server: "127.0.0.1", path: "/a" } } });
    const path = temporaryFile("mountinfo", readFileSync(cluster.mountinfoPath(name), "utf8"));
    proxy.before(watchOf("pods"), () => {
      writeFileSync(`${path}.new`, "");
      renameSync(`${path}.new`, path);
    });

    const result = await cluster.runModule("wait_for_unmount", {
      name,
      mountinfo_path: path,
      timeout: 1,
      kubeconfig: proxy.kubeconfig,
    });

    expect(codesOf(result)).toEqual(["error NotChecked", "error VolumeMounted"]);
    expect(result.msg).toContain("is empty");
  });

  test("fails when it is interrupted, whatever is accepted", async ({ cluster }) => {
    const name = await cluster.node();
    await kubelet.leakMount(name, { volume: "share", source: { nfs: { server: "127.0.0.1", path: "/a" } } });
    const flags = ["--mountinfo-path", cluster.mountinfoPath(name), "--accept", "VolumeMounted,NotChecked"];
    const waiting = cluster.runCli(["wait-for-unmount", name, "-o", "json", ...flags]);
    await waiting.waitForOutput("share");

    waiting.signal("SIGTERM");

    expect((await waiting).json()).toMatchObject({ failed: true, mounts: [{ volume: "share" }] });
  });
});
