import { Blocked } from "../../core/errors.ts";
import { expectedSeconds } from "../../core/roll/agenda.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import type { RollRecord, Stop } from "../../core/roll/roll-record.ts";
import type { OpenState } from "../../core/roll/state.ts";
import type { Window } from "../../core/roll/window.ts";
import type { Context } from "../../ports.ts";
import type { RoleArgs } from "./scene.ts";
import { timeOf } from "./store.ts";

/** The time zones' library is loaded only for a roll that has a window. */
export async function windowOf({ window }: RoleArgs): Promise<Window | undefined> {
  return window && (await import("../../core/roll/window.ts")).parseWindow(window);
}

export function pauseOf(context: Context, roll: RollRecord): Stop | undefined {
  const msg = `${titleOfRoll(roll)} was paused by ${roll.pause?.by} at ${roll.pause?.at}. To go on, run slipway resume, and then the same playbook again`;
  return roll.pause && { cause: "paused", at: timeOf(context), msg };
}

/** Why the wave of the node `first` is not to start now: the roll is paused, or the window does not allow it. */
export async function reasonToPause(
  context: Context,
  args: RoleArgs,
  state: OpenState,
  first: string,
): Promise<Stop | undefined> {
  const [pause, window] = [pauseOf(context, state.roll), await windowOf(args)];
  if (pause || !window) return pause;
  const { mayStart } = await import("../../core/roll/window.ts");
  const verdict = mayStart(window, context.clock.now(), expectedSeconds(state, first));
  if (verdict.open) return undefined;
  if (verdict.cause === "too_long") throw new Blocked(`${verdict.reason}: widen slipway_window`);
  const msg = `${verdict.reason}. To go on, run the same playbook again then`;
  return { cause: "window", at: timeOf(context), msg };
}
