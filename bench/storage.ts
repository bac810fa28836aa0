// Times the built wait_for_unmount and recycle_check against the sandbox. docs/storage.md has the figures.
import { Cluster } from "../test/support/cluster.ts";
import type { Manifest } from "../test/sandbox/api.ts";
import { controlPlane, startSandbox } from "../test/sandbox/sandbox.ts";
import { median } from "./report.ts";

const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const WRITERS = 32;

/** A node that has leaked: nine lines in ten are secrets of deleted pods, and one in a thousand is NFS. */
function mountTable(lines: number): string {
  const line = (id: number): string => {
    const pod = `/var/lib/kubelet/pods/${String(id).padStart(8, "0")}-1111-2222-3333-444455556666/volumes`;
    const [path, type] =
      id % 1000 === 1
        ? [`${pod}/kubernetes.io~nfs/share${id}`, "nfs4 nas:/share"]
        : id % 10 === 0
          ? [`/run/containerd/task/${id}/rootfs`, "overlay overlay"]
          : [`${pod}/kubernetes.io~secret/token`, "tmpfs tmpfs"];
    return `${id} 1 0:${id} / ${path} rw,relatime shared:${id} - ${type} rw,size=4096k\n`;
  };
  return Array.from({ length: lines }, (_, id) => line(id)).join("");
}

/** One volume in ten has failed to recycle; the others have their claims. */
async function addVolumes(cluster: Cluster, from: number, to: number): Promise<void> {
  let next = from;
  const writer = async (): Promise<void> => {
    for (let id = next++; id < to; id = next++) {
      const [name, broken] = [`data${id}`, id % 10 === 0];
      const claim = broken ? undefined : await cluster.pvc({ name, spec: { volumeName: name } });
      const claimRef = { namespace: cluster.namespace, name, uid: claim?.metadata.uid ?? "deleted" };
      const volume = await cluster.pv({ name, policy: "Recycle", spec: { claimRef } });
      if (broken) await cluster.patchStatus(volume, { phase: "Failed", message: "Recycle failed" });
    }
  };
  await Promise.all(Array.from({ length: WRITERS }, writer));
}

/** The median of the module's whole run, start-up included. A wrong answer ends the benchmark. */
async function seconds(
  cluster: Cluster,
  module: string,
  args: Manifest,
  isRight: (result: Manifest) => boolean,
): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    const began = performance.now();
    const result = await cluster.runModule(module, args);
    times.push((performance.now() - began) / 1000);
    if (!isRight(result)) throw new Error(`${module} gave a wrong answer: ${result.msg}`);
  }
  return median(times);
}

function report(what: string, time: number, target?: number): void {
  const verdict = target ? `  (target ${target} s: ${time < target ? "met" : "MISSED"})` : "";
  console.log(`${what.padEnd(44)}${time.toFixed(2)} s${verdict}`);
  if (target && time >= target) process.exitCode = 1;
}

const withCode = ({ findings }: Manifest, code: string): number =>
  findings.filter((one: Manifest) => one.code === code).length;

const sandbox = await startSandbox();
const cluster = await Cluster.open();
const name = await cluster.node();

for (const lines of [25_000, 50_000, 100_000]) {
  const args = { name, mountinfo: Buffer.from(mountTable(lines)).toString("base64") };
  const time = await seconds(
    cluster,
    "wait_for_unmount",
    args,
    (result) => withCode(result, "VolumeMounted") === lines / 1000,
  );
  report(`wait_for_unmount, ${lines} mount lines`, time, lines === 100_000 ? 1 : undefined);
}

// The volume controller would spend both cores on these volumes, and change them.
await controlPlane.pauseControllers();
let made = 0;
for (const volumes of [2500, 5000, 10_000]) {
  await addVolumes(cluster, made, volumes);
  made = volumes;
  const isRight = (result: Manifest): boolean =>
    result.volumes?.length === volumes && withCode(result, "RecycleFailed") === volumes / 10;
  report(
    `recycle_check, ${volumes} volumes`,
    await seconds(cluster, "recycle_check", {}, isRight),
    volumes === 10_000 ? 5 : undefined,
  );
}

cluster.api.close();
await sandbox.stop();
