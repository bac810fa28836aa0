import { controlPlane, describe, expect, kubelet, test, waitFor } from "../../support/index.ts";
import type { Cluster, Manifest } from "../../support/index.ts";

const about = ({ findings }: Manifest, { metadata }: Manifest) =>
  findings.find(({ object }: Manifest) => object.name === metadata.name);

async function released(
  cluster: Cluster,
  options: Manifest,
  recycler?: Parameters<typeof kubelet.recycler>[1],
) {
  const volume = await cluster.pv(options);
  if (recycler) await kubelet.recycler(volume.metadata.name, recycler);
  await cluster.remove(await cluster.pvc({ volume }));
  return cluster.waitFor(volume, ({ status }) => status.phase !== "Bound");
}

const recyclerOf = ({ metadata }: Manifest): [string, string, string] => [
  "Pod",
  `recycler-for-${metadata.name}`,
  "default",
];

describe("recycle_check", () => {
  test("gives each volume a verdict, with the cause from the real recycler", async ({ cluster }) => {
    await cluster.node();
    const provisioned = { "pv.kubernetes.io/provisioned-by": "csi.sandbox.test" };
    // One recycler at a time: two that the controller starts at once can lose one of their pods.
    const unpulled = await released(cluster, { policy: "Recycle" }, "image-pull");
    await cluster.waitFor(recyclerOf(unpulled), ({ status }) => status.containerStatuses);
    const [bound, retained, denied, undeletable, undeleted, used] = await Promise.all([
      cluster.pv(),
      released(cluster, { policy: "Retain" }),
      released(cluster, { policy: "Recycle" }, "permission"),
      released(cluster, { policy: "Delete", type: "nfs" }),
      released(cluster, { policy: "Delete", annotations: provisioned }),
      cluster.pv({ policy: "Recycle" }),
    ]);
    await cluster.pvc({ volume: bound });
    const claim = await cluster.pvc({ volume: used });
    await cluster.pod({ name: "reader", claims: [claim.metadata.name] });
    await cluster.remove(claim);
    await Promise.all([
      cluster.waitFor(denied, ({ status }) => status.phase === "Failed"),
      cluster.waitFor(undeletable, ({ status }) => status.phase === "Failed"),
      cluster.waitFor(used, ({ status }) => status.phase === "Released"),
    ]);
    const known_broken = [denied, unpulled, undeletable, undeleted, used].map(({ metadata }) => metadata.uid);

    const [result, lenient, checked, known] = await Promise.all([
      cluster.runModule("recycle_check", { timeout: 1 }),
      cluster.runModule("recycle_check", {
        volumes: [denied.metadata.name, "pv0"],
        fail_on: "never",
        timeout: 0,
      }),
      cluster.runModule("recycle_check", { timeout: 0 }, { check: true }),
      cluster.runModule("recycle_check", { known_broken, timeout: 0 }),
    ]);

    expect(result).toMatchObject({ failed: true, changed: false });
    expect(result.volumes.map(({ phase, verdict }: Manifest) => `${phase} ${verdict}`)).toEqual([
      "Released RecycleStalled",
      "Bound Healthy",
      "Released Retained",
      "Failed RecycleFailed",
      "Failed DeleteFailed",
      "Released DeleteFailed",
      "Released VolumeInUse",
    ]);
    expect(about(result, retained).severity).toBe("info");
    expect(about(result, denied).message).toContain("Recycle failed");
    expect(about(result, unpulled).message).toContain("cannot pull the image");
    expect(about(result, undeletable).message).toContain("no deletable volume plugin");
    expect(about(result, undeleted).remedy).toContain("csi.sandbox.test");
    expect(about(result, used).message).toContain(`${cluster.namespace}/reader`);
    expect(lenient).toMatchObject({
      failed: false,
      findings: [{ code: "RecycleFailed", severity: "error" }, { code: "NotChecked" }],
    });
    expect(checked.failed).toBe(false);
    expect(known.failed).toBe(false);
    expect(known.findings.filter(({ severity }: Manifest) => severity === "warning")).toHaveLength(5);
    expect(await cluster.audit.writes()).toEqual([]);
  });

  test("fails for a selector that matches nothing, but a named volume may be deleted already", async ({
    cluster,
  }) => {
    for (const args of [{ selector: "tier=misspelt" }, { volumes: ["misspelt"] }])
      expect(await cluster.runModule("recycle_check", args)).toMatchObject({
        failed: "selector" in args,
        findings: [{ code: "NotChecked" }],
      });
  });

  test("waits for a recycle and a delete that are under way", async ({ cluster }) => {
    await cluster.node();
    const scrubbed = await released(cluster, { policy: "Recycle" }, "running");
    const deleted = await released(cluster, {
      policy: "Delete",
      annotations: { "pv.kubernetes.io/provisioned-by": "csi.sandbox.test" },
    });

    const waiting = cluster.runCli(["recycle-check", "-o", "json"]);
    await waiting.waitForOutput("Waiting for 2 volumes");
    await kubelet.recycler(scrubbed.metadata.name, "success");
    await cluster.remove(deleted);

    expect((await waiting).json()).toMatchObject({
      failed: false,
      findings: [],
      volumes: [{ phase: "Available", verdict: "Healthy" }, { verdict: "Deleted" }],
    });
  });

  test("quotes the relayed event of a recycler that could not mount the export", async ({ cluster }) => {
    await cluster.node();
    const volume = await released(cluster, { policy: "Recycle" }, "running");
    await cluster.waitFor(recyclerOf(volume), ({ status }) => status.phase === "Running");
    await kubelet.recycler(volume.metadata.name, "mount-denied");
    const relayed = { namespace: "default", fields: `involvedObject.name=${volume.metadata.name}` };
    await waitFor("the event", async () =>
      JSON.stringify(await cluster.list("Event", relayed)).includes("access denied"),
    );
    await kubelet.recycler(volume.metadata.name, "mount-denied", { deadlineMs: 1 });
    await cluster.waitFor(volume, ({ status }) => status.phase === "Failed");

    const { findings } = await cluster.runModule("recycle_check", {});

    expect(findings).toMatchObject([{ code: "RecycleFailed", remedy: expect.stringContaining("export") }]);
    expect(findings[0].message).toContain("access denied by server");
  });

  test("follows a claim's UID when another has taken its name", async ({ cluster }) => {
    await cluster.node();
    const [pv1, pv2] = await Promise.all([
      cluster.pv({ policy: "Recycle" }),
      cluster.pv({ policy: "Recycle" }),
    ]);
    const first = await cluster.pvc({ name: "data", volume: pv1 });
    await controlPlane.pauseControllers();
    await cluster.remove(first);
    const second = await cluster.pvc({ name: "data", volume: pv2, wait: false });
    const { namespace, name, uid } = second.metadata;
    await cluster.patch(pv2, { spec: { claimRef: { namespace, name, uid } } });
    await Promise.all([pv2, second].map((object) => cluster.patchStatus(object, { phase: "Bound" })));
    await cluster.patchStatus(pv1, { phase: "Released" });
    await cluster.pod({ name: "pod2", claims: ["data"], on: "node1" });
    await cluster.create({
      kind: "Event",
      metadata: { name: "misleading", namespace: "default" },
      involvedObject: { kind: "PersistentVolume", name: pv1.metadata.name, uid: pv1.metadata.uid },
      reason: "VolumeFailedRecycle",
      message: "Volume is used by pods: pod2",
    });

    const result = await cluster.runModule("recycle_check", { timeout: 1 });

    expect(result.volumes).toMatchObject([{ verdict: "ClaimReplaced" }, { verdict: "Healthy" }]);
    expect(result.findings).toHaveLength(1);
    expect(result.msg).toMatch(
      new RegExp(`not in use.*bound to ${pv2.metadata.name}.*kubectl patch pv ${pv1.metadata.name}`),
    );
  });
});
