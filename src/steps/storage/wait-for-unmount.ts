import { nodeGone } from "../../core/kube/cordon.ts";
import { InputError } from "../../core/errors.ts";
import { finding, isError, type Finding } from "../../core/findings/finding.ts";
import { attachedVolumes, type AttachedVolume } from "../../core/storage/mounts/attached.ts";
import {
  capped,
  doubtsAbout,
  keptVolumes,
  mountFindings,
  onlyTheApi,
  volumeAttached,
} from "../../core/storage/mounts/findings.ts";
import type { NodeMounts } from "../../core/storage/mounts/layout.ts";
import {
  mayBePersistent,
  remainingMounts,
  type RemainingMount,
} from "../../core/storage/mounts/remaining.ts";
import type { Pod } from "../../core/kube/objects.ts";
import { count } from "../../core/text.ts";
import type { command } from "../../options/commands/wait-for-unmount.ts";
import type { ArgsOf } from "../../options/table.ts";
import { findNode } from "../shared/find-node.ts";
import { OptionalReads } from "../shared/optional.ts";
import { podsOn, type Progress } from "../../ports.ts";
import { MountFile, mountsIn } from "./read-mounts.ts";
import type { Step } from "../shared/step.ts";
import { VolumeTracer } from "./trace-volumes.ts";
import { Waiter } from "../shared/waiter.ts";

type Args = ArgsOf<typeof command.options>;

export interface Unmounted {
  volumes: AttachedVolume[];
  mounts: RemainingMount[];
  sources: ("api" | "mount_table")[];
}

interface Look extends Progress, Pick<Unmounted, "volumes" | "mounts"> {
  pods: Pod[];
  /** What keeps this look from being an answer. */
  obstacles: Finding[];
}

export const waitForUnmount: Step<Args, Unmounted> = async (context, args) => {
  const { mountinfo, mountinfo_path, kubelet_root } = args;
  if (kubelet_root !== undefined && !kubelet_root.startsWith("/"))
    throw new InputError(`kubelet_root must be an absolute path on the node, not "${kubelet_root}"`);
  const file = mountinfo_path === undefined ? undefined : new MountFile(mountinfo_path, kubelet_root);
  let table: NodeMounts | undefined =
    mountinfo === undefined ? await file?.read() : mountsIn(mountinfo, "mountinfo", kubelet_root);

  const waiter = new Waiter(context, args.timeout);
  const optional = new OptionalReads();
  const tracer = new VolumeTracer(waiter.context, optional);
  const { name } = (await findNode(waiter.context, args.name)).metadata;
  const subject = { kind: "Node", name };
  const [nodes, podView, attachmentView] = await Promise.all([
    waiter.watch("Node", { fieldSelector: `metadata.name=${name}` }),
    waiter.watch("Pod", podsOn(name)),
    optional.attempt("VolumeAttachment", "only the node's status tells what is attached", () =>
      waiter.watch("VolumeAttachment"),
    ),
  ]);

  /** A file may be caught while it is being replaced: that is waited out, and never taken for clear. */
  async function rereadTable(): Promise<Finding[]> {
    try {
      if (file) table = await file.read();
      return [];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return [
        finding("error", "NotChecked", subject, error.message, "keep the table readable for the whole wait"),
      ];
    }
  }

  const { look } = await waiter.until(async (): Promise<Look> => {
    const headline = `Waiting for the volumes of ${name}`;
    const [node] = nodes.items.values();
    if (!node)
      return { headline, waiting: [], volumes: [], mounts: [], pods: [], obstacles: [nodeGone(name)] };
    const obstacles = await rereadTable();
    const pods = [...podView.items.values()];
    const attachments = [...(attachmentView?.items.values() ?? [])].filter(
      ({ spec }) => spec.nodeName === name,
    );
    const { volumesAttached = [], volumesInUse = [] } = node.status ?? {};
    const anyAttached = attachments.length + volumesAttached.length + volumesInUse.length > 0;
    const holders = await tracer.holdersAmong(
      pods,
      anyAttached || (table?.kubelet.some(mayBePersistent) ?? false),
    );

    const volumes = attachedVolumes(node, attachments, holders);
    const mounts = table ? remainingMounts(table, node, holders) : [];
    // A table that was given as text cannot change, so its mounts are not waited for.
    const mounted = file ? mounts.filter(({ blocking }) => blocking) : [];
    const waiting = [
      ...obstacles.map(({ message }) => ({ name: "the mount table", reason: message })),
      ...volumes.map((volume) => ({ name: volume.name, reason: volume.reason })),
      ...mounted.map(({ volume, path }) => ({ name: volume, reason: `mounted at ${path}` })),
    ];
    return { headline, waiting, volumes, mounts, pods, obstacles };
  });

  const { volumes, pods, obstacles } = look;
  const { mounts, omitted } = capped(name, look.mounts);
  const kept = keptVolumes(name, pods, waiter.looksOnce ? "info" : "warning");
  const findings = waiter.conclude(subject, [
    ...obstacles,
    ...volumes.map((volume) => volumeAttached(name, volume)),
    ...omitted,
    ...mountFindings(name, mounts),
    ...kept,
    ...(table ? doubtsAbout(name, table, pods) : [onlyTheApi(name)]),
    ...optional.findings,
  ]);
  return {
    msg: summary(name, look, findings, table !== undefined),
    findings,
    failed: waiter.interrupted || undefined,
    volumes,
    mounts,
    sources: table ? ["api", "mount_table"] : ["api"],
  };
};

function summary(node: string, { volumes, mounts }: Look, findings: Finding[], hadTable: boolean): string {
  const tally = (amount: number, noun: string, state: string): string[] =>
    amount > 0 ? [`${count(amount, noun)} ${state}`] : [];
  const blocking = mounts.filter((mount) => mount.blocking);
  const mounted = new Set(blocking.map(({ volume }) => volume)).size;
  const held = [...tally(volumes.length, "volume", "attached"), ...tally(mounted, "volume", "mounted")];
  const otherwise = findings.some(isError) ? "is not known to be clear" : "has no volume left to wait for";
  return [
    held.length > 0 ? `${node} still has ${held.join(" and ")}` : `${node} ${otherwise}`,
    ...tally(findings.filter(({ code }) => code === "VolumeKept").length, "pod", "with storage still there"),
    ...tally(mounts.length - blocking.length, "mount", "leaked"),
    ...(hadTable ? [] : ["only the API was consulted, not the node's mount table"]),
  ].join("; ");
}
