import { Blocked } from "../../core/errors.ts";
import type { Node } from "../../core/kube/objects.ts";
import { expectedSeconds } from "../../core/roll/agenda.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { Window } from "../../core/roll/window.ts";
import type { Context } from "../../ports.ts";
import type { RollArgs } from "./args.ts";
import { timeOf } from "./store.ts";

type Stop = NonNullable<RollRecord["stop"]>;

export async function windowOf({ window }: RollArgs): Promise<Window | undefined> {
  return window && (await import("../../core/roll/window.ts")).parseWindow(window);
}

export function pausedBy(roll: RollRecord | undefined): string | undefined {
  return (
    roll?.pause &&
    `${titleOfRoll(roll)} was paused by ${roll.pause.by} at ${roll.pause.at}. To go on, run slipway resume, and then the same playbook again`
  );
}

/** Why the wave of the node `next` is not to start now: the roll is paused, or the window does not allow it. */
export async function reasonToPause(
  context: Context,
  args: RollArgs,
  roll: RollRecord,
  nodes: Node[],
  next: string | undefined,
): Promise<Stop | undefined> {
  const [at, paused, window] = [timeOf(context), pausedBy(roll), await windowOf(args)];
  if (paused) return { cause: "paused", at, msg: paused };
  if (!window) return undefined;
  const { mayStart } = await import("../../core/roll/window.ts");
  const verdict = mayStart(window, context.clock.now(), expectedSeconds(roll, nodes, next));
  if (verdict.open) return undefined;
  if (verdict.cause === "too_long") throw new Blocked(`${verdict.reason}: widen slipway_window`, []);
  return { cause: "window", at, msg: `${verdict.reason}. To go on, run the same playbook again then` };
}
