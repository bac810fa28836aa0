import { Blocked } from "../../core/errors.ts";
import { podFinding } from "../../core/findings/finding.ts";
import { bootIdOf, markBoot } from "../../core/gates/boot.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { hasFailed, type Turn } from "../../core/roll/machine.ts";
import { permitPatch } from "../../core/roll/moves.ts";
import { owesHandlers } from "../../core/roll/node-record.ts";
import { podsOn } from "../../ports.ts";
import { podsThatShouldHaveGone } from "../drain/left-behind.ts";
import { announce } from "../shared/events.ts";
import { waitForUnmount } from "../storage/wait-for-unmount.ts";
import { beOutOfBalancers } from "./balancers.ts";
import { proveUpgrade } from "./canary.ts";
import { Scene, type RollStep } from "./scene.ts";

/** The last look before the user's tasks, and the note that they may have begun. */
async function permitNode(scene: Scene, node: Node): Promise<void> {
  if (scene.run.usesBalancers) await beOutOfBalancers(scene, node);
  const { args, run, context } = scene;
  const name = nameOf(node);
  const pods = await context.read.list("Pod", podsOn(name));
  const arrivals = (await podsThatShouldHaveGone(context, node, pods, args.drain, scene.wave)).map((pod) =>
    podFinding("error", "PodRemains", pod, "it came after the drain", "run again to drain it too"),
  );
  if (arrivals.length > 0)
    throw new Blocked(`${name} is no longer empty, so its upgrade has not begun`, arrivals);
  await scene.changeNode(node, (now) => {
    const sharesBootId = bootIdOf(now) !== undefined && bootIdOf(now) === scene.hostOf(node)?.boot_id;
    const boot = sharesBootId ? markBoot(now, pods) : undefined;
    return permitPatch(now, run.roll.id, { upgradedBy: run.holder, boot }, context.clock.now());
  });
  await announce(context, node, "UpgradeStarted", `drained for the roll ${run.roll.id}`);
  scene.said.push(`${name} is empty, and may be upgraded`);
}

/** Gives the permit to each node that is empty, cordoned and free of volumes, once the upgrade has proved itself. */
export const permit: RollStep = async (scene, nodes, { step }) => {
  const { timeout } = scene.args;
  const held: Turn["held"] = {};
  const awaitVolumes = async (node: Node): Promise<void> => {
    const [name, mountinfo] = [nameOf(node), scene.hostOf(node)?.mountinfo];
    const waited = await waitForUnmount(scene.outer, { name, mountinfo, timeout });
    // Mounts that remain in a table that was read once are the host's to wait for.
    const patterns = waited.mounts.filter(({ blocking }) => blocking).map(({ pattern }) => pattern);
    const isForHost = patterns.length > 0 && waited.volumes.length === 0 && step === "permit";
    if (!isForHost || !scene.stops(waited)) return scene.insist(waited);
    held[name] = patterns;
    scene.said.push(waited.msg);
  };
  await Promise.all([proveUpgrade(scene, timeout), scene.onEach(nodes, "unmount", awaitVolumes)]);
  if (Object.keys(held).length > 0) return { turn: { held } };

  const clear = nodes.filter((node) => !hasFailed(scene.failures, nameOf(node)));
  await scene.onEach(clear, "upgrade", (node) => permitNode(scene, node));
  return { turn: { interrupted: clear.filter(owesHandlers).map(nameOf) } };
};
