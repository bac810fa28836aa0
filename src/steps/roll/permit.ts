import { Blocked } from "../../core/errors.ts";
import { podFinding } from "../../core/findings/finding.ts";
import { bootIdOf, markBoot } from "../../core/gates/boot.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import type { Turn } from "../../core/roll/machine.ts";
import { permitPatch } from "../../core/roll/moves.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import { podsOn, type Context } from "../../ports.ts";
import { podsThatShouldHaveGone } from "../drain/left-behind.ts";
import { announce } from "../shared/events.ts";
import { waitForUnmount } from "../storage/wait-for-unmount.ts";
import { beOutOfBalancers } from "./balancers.ts";
import { proveUpgrade } from "./canary.ts";
import {
  changeNode,
  drainOf,
  hostOf,
  joined,
  onEach,
  stops,
  waveIn,
  type Answer,
  type RollStep,
  type Scene,
} from "./scene.ts";

/** The last look before the user's tasks, and the note that they may have begun. */
async function permitNode(outer: Context, scene: Scene, node: Node): Promise<Answer> {
  const { args, run } = scene;
  const name = nameOf(node);
  await beOutOfBalancers(outer, scene, node);
  const context = outer.within(args.timeout);
  const [pods, arrivals] = await Promise.all([
    context.read.list("Pod", podsOn(name)),
    podsThatShouldHaveGone(context, node, drainOf(args), waveIn(scene)),
  ]);
  if (arrivals.length > 0)
    throw new Blocked(
      `${name} is no longer empty, so its upgrade has not begun`,
      arrivals.map((pod) =>
        podFinding("error", "PodRemains", pod, "it came after the drain", "run again to drain it too"),
      ),
    );
  const after = await changeNode(context, node, (now) => {
    const sharesBootId = bootIdOf(now) !== undefined && bootIdOf(now) === hostOf(args, node)?.boot_id;
    const boot = sharesBootId ? markBoot(now, pods) : undefined;
    return permitPatch(now, run.roll.id, { upgradedBy: run.holder, boot }, context.clock.now());
  });
  await announce(context, after, "UpgradeStarted", `drained for the roll ${run.roll.id}`);
  return { msg: `${name} is empty, and may be upgraded`, findings: [] };
}

/** Gives the permit to each node that is empty, cordoned and free of volumes, once the upgrade has proved itself. */
export const permit: RollStep = async (outer, scene, nodes, { step }) => {
  const { args } = scene;
  const held: Turn["held"] = {};
  const awaitVolumes = async (node: Node): Promise<Answer> => {
    const name = nameOf(node);
    const { mountinfo } = hostOf(args, node) ?? {};
    const { msg, failed, findings, volumes, mounts } = await waitForUnmount(outer, {
      name,
      mountinfo,
      timeout: args.timeout,
    });
    if (!stops({ failed, findings }, args)) return { msg: "", findings };
    // Mounts that remain in a table that was read once are the host's to wait for.
    const patterns = mounts.filter(({ blocking }) => blocking).map(({ pattern }) => pattern);
    if (patterns.length === 0 || volumes.length > 0 || step === "permitAgain")
      return { msg, findings, failed: true };
    held[name] = patterns;
    return { msg, findings: [] };
  };
  const waited = joined(
    await Promise.all([proveUpgrade(outer, scene, args.timeout), onEach(nodes, "unmount", awaitVolumes)]),
  );
  if (Object.keys(held).length > 0) return { ...waited, turn: { held } };

  const clear = nodes.filter(
    (node) => !waited.failures?.some((one) => [undefined, nameOf(node)].includes(one.node)),
  );
  const interrupted = clear.filter((node) => {
    const record = nodeRecordOf(node);
    return record?.phase === "upgrading" && !record.handlersRan;
  });
  const permitted = await onEach(clear, "upgrade", (node) => permitNode(outer, scene, node));
  return { ...joined([waited, permitted]), turn: { interrupted: interrupted.map(nameOf) } };
};
