import { Blocked } from "../../core/errors.ts";
import { podFinding } from "../../core/findings/finding.ts";
import { bootIdOf, markBoot } from "../../core/gates/boot.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import type { Node } from "../../core/kube/objects.ts";
import {
  amended,
  isVerifiedIn,
  nodeRecordOf,
  putBackUntouchedPatch,
  recordPatch,
} from "../../core/roll/node-record.ts";
import { isHalted, stepError, withoutFailed } from "../../core/roll/step-error.ts";
import { listed } from "../../core/text.ts";
import { podsOn, type Context } from "../../ports.ts";
import { podsThatShouldHaveGone } from "../drain/left-behind.ts";
import { announce } from "../shared/events.ts";
import { updateNode } from "../shared/update.ts";
import { waitForUnmount } from "../storage/wait-for-unmount.ts";
import { hostOf, stops, type Answer, type RunArgs, type RunStep } from "./args.ts";
import { waitForProof } from "./canary.ts";
import { getNode, joined, membersAmong, nameOf, onNode, recordIn } from "./members.ts";
import { timeOf } from "./store.ts";

/** A drain that has failed has done the waiting already. */
const SECOND_LOOK_SECONDS = 1;

/** Mounts that remain in a table that was read once are the host's to wait for. */
async function awaitVolumes(context: Context, node: Node, args: RunArgs): Promise<Answer> {
  const name = nameOf(node);
  const { mountinfo, reread } = hostOf(args, name) ?? {};
  const { msg, failed, findings, volumes, mounts } = await waitForUnmount(context, {
    name,
    mountinfo,
    timeout: args.timeout,
  });
  if (!stops({ failed, findings }, args)) return { msg: "", findings };
  const held = mounts.filter(({ blocking }) => blocking).map(({ pattern }) => pattern);
  if (held.length > 0 && volumes.length === 0 && !reread)
    return { msg, findings: [], held: { [name]: held } };
  return { msg, findings, failed: true };
}

/** The last look before the user's tasks, and the note that they may have begun. */
async function permit(context: Context, known: Node, wave: Node[], args: RunArgs): Promise<Answer> {
  const name = nameOf(known);
  const [node, pods, arrivals] = await Promise.all([
    getNode(context, name),
    context.read.list("Pod", podsOn(name)),
    podsThatShouldHaveGone(context, known, args.drain, wave),
  ]);
  if (arrivals.length > 0)
    throw new Blocked(
      `${name} is no longer empty, so its upgrade has not begun`,
      arrivals.map((pod) =>
        podFinding("error", "PodRemains", pod, "it came after the drain", "run again to drain it too"),
      ),
    );

  const earlier = recordIn(node, args, "cordoned", "upgrading");
  const after = await updateNode(context, node, (now) => {
    const record = recordIn(now, args, "cordoned", "upgrading");
    if (!isCordoned(now))
      throw new Blocked(`someone has uncordoned ${name}, so its upgrade has not begun`, []);
    if (record.phase === "upgrading" && record.upgradedBy === args.run.holder) return undefined;
    const sharesBootId = bootIdOf(now) !== undefined && bootIdOf(now) === hostOf(args, name)?.boot_id;
    const boot = sharesBootId ? markBoot(now, pods) : record.boot;
    const changes = {
      phase: "upgrading",
      upgradedBy: args.run.holder,
      boot,
      handlersRan: undefined,
    } as const;
    return recordPatch(amended(record, changes, { times: { upgrading: timeOf(context) } }));
  });
  if (after !== node) await announce(context, after, "UpgradeStarted", `drained for the roll ${args.run.id}`);
  const interrupted = earlier.phase === "upgrading" && !earlier.handlersRan ? [name] : [];
  return { msg: `${name} is empty, and may be upgraded`, findings: [], permitted: [name], interrupted };
}

/** An upgrade that breaks pods must reach no further node, and the room of those that are drained is needed. */
async function putBack(context: Context, wave: Node[], findings: Answer["findings"]): Promise<Answer> {
  const untouched = wave.filter((node) => nodeRecordOf(node)?.phase === "cordoned");
  await Promise.all(
    untouched.map(async (node) => {
      await updateNode(context, node, putBackUntouchedPatch);
      await announce(
        context,
        node,
        "Uncordoned",
        "put back, as pods do not get ready on upgraded nodes",
        "Warning",
      );
    }),
  );
  const back = untouched.length > 0 ? `; put back untouched: ${listed(untouched.map(nameOf))}` : "";
  const msg = `pods do not get ready on an upgraded node, so no further node is upgraded${back}`;
  return { msg, findings, errors: [stepError(undefined, "upgrade", msg)] };
}

/** Gives the permit to each node that is empty, cordoned and free of volumes, once the upgrade has proved itself. */
export const permitUpgrade: RunStep = async (outer, args, roll) => {
  const members = await membersAmong(
    outer.within(args.timeout),
    args,
    roll,
    isHalted(args.errors) ? [] : args.nodes,
  );
  const wave = members.nodes.filter((node) => !args.in_role || !isVerifiedIn(roll.id, node));
  const left = withoutFailed(wave.map(nameOf), args.errors);
  const going = wave.filter((node) => left.includes(nameOf(node)));

  // A caller of its own has waited for the volumes with wait_for_unmount.
  const [unproven, ...volumes] = await Promise.all([
    waitForProof(outer, wave, roll.id, going.length > 0 ? args.timeout : SECOND_LOOK_SECONDS),
    ...(args.in_role ? going : []).map((node) =>
      onNode(node, "unmount", () => awaitVolumes(outer, node, args)),
    ),
  ]);
  outer.signal.throwIfAborted();
  const context = outer.within(args.timeout);
  if (stops({ findings: unproven }, args)) return putBack(context, wave, unproven);
  const waited = joined([members.gone, ...volumes, { msg: "", findings: unproven }]);
  if (waited.held) return waited;

  const clear = withoutFailed(left, waited.errors ?? []);
  const permits = going
    .filter((node) => clear.includes(nameOf(node)))
    .map((node) => onNode(node, "upgrade", () => permit(context, node, wave, args)));
  return joined([waited, ...(await Promise.all(permits))]);
};
