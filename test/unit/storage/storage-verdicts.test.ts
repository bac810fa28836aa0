import { describe, expect, test } from "vitest";
import { attachedVolumes } from "../../../src/core/storage/mounts/attached.ts";
import { capped, doubtsAbout } from "../../../src/core/storage/mounts/findings.ts";
import { Holders } from "../../../src/core/storage/mounts/holders.ts";
import { sortMounts } from "../../../src/core/storage/mounts/layout.ts";
import { remainingMounts } from "../../../src/core/storage/mounts/remaining.ts";
import { VolumeIndex } from "../../../src/core/storage/volumes/identity.ts";
import { claimsByPath, standingOf } from "../../../src/core/storage/volumes/reclaim.ts";
import { ReclaimEvidence, verdictOn } from "../../../src/core/storage/volumes/verdict.ts";
import { EventLog } from "../../../src/core/workloads/events.ts";
import { sha256 } from "../../../src/steps/storage/trace-volumes.ts";

const node = (status = {}): any => ({ metadata: { name: "node1" }, status });
const pod = (more = {}): any => ({
  metadata: { namespace: "shop", name: "db-0", uid: "u1" },
  spec: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] },
  status: { phase: "Running" },
  ...more,
});

function holders(spec: object, pods: any[]) {
  const index = new VolumeIndex(sha256);
  index.add({ metadata: { name: "pv1", uid: "v1" }, spec });
  return new Holders(pods, [], new Map([["shop/data", "pv1"]]), index);
}

const tableOf = (...rows: string[][]) =>
  sortMounts([
    { path: "/", type: "ext4", source: "/dev/root", mark: "" },
    ...rows.map(([path, type = "ext4", source = "/dev/sdb"]) => ({
      path: `/k/${path}`,
      type,
      source,
      mark: "",
    })),
  ]);

describe.for([
  ["CSI", { csi: { driver: "d", volumeHandle: "a/b" } }, "csi/d^a/b", `csi/d/${sha256("a/b")}/globalmount`],
  [
    "EBS",
    { awsElasticBlockStore: { volumeID: "aws://z/vol-1" } },
    "aws-ebs/aws://z/vol-1",
    "aws-ebs/mounts/aws/z/vol-1",
  ],
  [
    "migrated",
    { gcePersistentDisk: { pdName: "disk" } },
    "csi/pd^zones/z/disks/disk",
    `csi/pd/${sha256("zones/z/disks/disk")}/globalmount`,
  ],
  [
    "iSCSI",
    { iscsi: { iqn: "iqn.2020-01.nas:t1", lun: 2 } },
    "iscsi/nas:3260:iqn.2020-01.nas:t1:2",
    "iscsi/iface-default/nas:3260-iqn.2020-01.nas:t1-lun-2",
  ],
  [
    "FC",
    { fc: { targetWWNs: ["500a0981891b8dc5"], lun: 1 } },
    "fc/[500a0981891b8dc5]:1",
    "fc/500a0981891b8dc5-lun-1",
  ],
  ["RBD", { rbd: { pool: "kube", image: "img" } }, "rbd/kube:img", "rbd/mounts/kube-image-img"],
] as const)("a %s disk", ([, spec, id, path]) => {
  const name = `kubernetes.io/${id}`;
  const host = node({ volumesAttached: [{ name }], volumesInUse: [name] });
  const table = tableOf([`plugins/kubernetes.io/${path}`]);

  test("is traced to its volume", () => {
    expect(attachedVolumes(host, [], holders(spec, []))).toMatchObject([{ name: "pv1", in_use: true }]);
    expect(remainingMounts(table, host, holders(spec, []))).toMatchObject([
      { volume: "pv1", blocking: true },
    ]);
  });

  test("is waited for only while no active pod holds it", () => {
    const [staying, ended] = [holders(spec, [pod()]), holders(spec, [pod({ status: { phase: "Failed" } })])];
    expect([...attachedVolumes(host, [], staying), ...remainingMounts(table, host, staying)]).toEqual([]);
    expect(attachedVolumes(host, [], ended)).toMatchObject([{ pod: "shop/db-0" }]);
  });
});

test.for([
  [["volume-subpaths/pv1/app/0", "ext4", "/dev/root"], true],
  [["volume-subpaths/config/app/0", "ext4", "/dev/root"], false],
  [["volume-subpaths/token/app/0", "tmpfs", "tmpfs"], false],
  [["volume-subpaths/deleted-pv/app/0", "xfs", "/dev/sdc"], true],
  [["volumes/kubernetes.io~nfs/inline", "nfs4", "nas:/"], true],
  [["volumes/kubernetes.io~csi/vault/mount", "tmpfs", "tmpfs"], false],
  [["volumes/kubernetes.io~csi/pv1/mount", "tmpfs", "tmpfs"], true],
  [["volumes/kubernetes.io~secret/pv1", "tmpfs", "tmpfs"], false],
] as const)("a deleted pod's mount %j blocks: %s", ([[path, ...rest], blocking]) => {
  expect(remainingMounts(tableOf([`pods/gone/${path}`, ...rest]), node(), holders({}, []))).toMatchObject([
    { blocking },
  ]);
});

test("a pod that stays does not excuse another pod's mount of its volume", () => {
  const table = tableOf(...["u1", "gone"].map((uid) => [`pods/${uid}/volumes/kubernetes.io~nfs/pv1`, "nfs"]));
  expect(remainingMounts(table, node(), holders({}, [pod()]))).toMatchObject([
    { pod_uid: "gone", blocking: true },
  ]);
});

test("a flood of leaks is counted, and crowds out no mount that blocks", () => {
  const all = [...Array(1200).fill({ blocking: false }), { blocking: true }];
  const { mounts, omitted } = capped("node1", all);
  expect(mounts.slice(999)).toEqual([{ blocking: false }, { blocking: true }]);
  expect(omitted).toMatchObject([{ code: "LeakedMount", message: "200 more such mounts are not listed" }]);
});

test("a table without the mounts of a running pod is doubted", () => {
  const running = pod({ spec: { volumes: [{ name: "token", projected: {} }] } });
  expect(doubtsAbout("node1", tableOf(), [running])).toMatchObject([
    { code: "NotChecked", severity: "error" },
  ]);
  expect(doubtsAbout("node1", tableOf(), [])).toEqual([]);
});

describe("a volume's verdict", () => {
  const volume = (policy: string, phase: string, uid: string | null = "c1"): any => ({
    metadata: { name: "pv1", uid: "v1" },
    spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace: "shop", name: "data", uid } },
    status: { phase },
  });
  const claim = (uid: string, volumeName: string): any => ({
    metadata: { namespace: "shop", name: "data", uid },
    spec: { volumeName },
  });
  const recycler = pod({ metadata: { namespace: "default", name: "recycler-for-pv1" }, spec: {} });

  test.for<[string, any, any[], any[], string | undefined]>([
    ["bound", volume("Recycle", "Bound"), [claim("c1", "pv1")], [pod()], undefined],
    ["reserved for a claim to come", volume("Delete", "Available", null), [], [], undefined],
    [
      "Bound to a claim that was replaced",
      volume("Recycle", "Bound"),
      [claim("c2", "pv2")],
      [pod()],
      "ClaimReplaced",
    ],
    [
      "replaced, with a recycler at work",
      volume("Recycle", "Released"),
      [claim("c2", "pv2")],
      [recycler],
      "RecycleStalled",
    ],
    ["named by a running pod", volume("Recycle", "Released"), [], [pod()], "VolumeInUse"],
    [
      "named by a finished pod",
      volume("Recycle", "Released"),
      [],
      [pod({ status: { phase: "Succeeded" } })],
      "RecycleStalled",
    ],
    ["retained and replaced", volume("Retain", "Released"), [claim("c2", "pv2")], [], "Retained"],
    ["Bound to a deleted claim", volume("Delete", "Bound"), [], [], "DeleteFailed"],
  ])("%s", ([, subject, claims, pods, code]) => {
    expect(verdictOn(subject, claimsByPath(claims), new ReclaimEvidence(undefined, pods))?.code).toBe(code);
  });

  test("waits while the controller has only cleared an old recycler pod away", () => {
    const failedWith = (message: string) =>
      standingOf({ ...volume("Recycle", ""), status: { phase: "Failed", message } }, new Map());
    expect(failedWith("Recycle failed: old recycler pod found, will retry later")).toBe("reclaiming");
    expect(failedWith("Recycle failed: pod failed")).toBe("failed");
  });

  test("leaves out what happened before the last good recycle", () => {
    const event = (day: number, reason: string, message: string): any => ({
      metadata: {},
      involvedObject: { uid: "v1" },
      lastTimestamp: `2025-01-0${day}T00:00:00Z`,
      reason,
      message,
    });
    const failure = event(1, "RecyclerPod", "Failed to pull image");
    const messageAfter = (...events: any[]) =>
      verdictOn(volume("Recycle", "Released"), new Map(), new ReclaimEvidence(new EventLog(events)))?.message;

    expect(messageAfter(failure)).toContain("Failed to pull image");
    expect(messageAfter(failure, event(2, "VolumeRecycled", "Volume recycled"))).not.toContain("image");
  });
});
