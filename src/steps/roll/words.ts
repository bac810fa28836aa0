import { titleOfRoll } from "../../core/roll/identity.ts";
import type { Context, Progress } from "../../ports.ts";
import type { Scene } from "./scene.ts";

/** How a run speaks to its operator. */

/** With the controller's time of day. */
export function stamped({ clock }: Context, line: string): string {
  return `${new Date(clock.now()).toTimeString().slice(0, 8)} ${line}`;
}

export function waveTitle({ run, state }: Scene): string {
  const number = state.nodes.get(run.turn.wave[0] ?? "")?.wave;
  return number ? `wave ${number} of ${state.roll.waves.length}` : titleOfRoll(state.roll);
}

/** The same context, whose progress goes through `pass`. */
export function passing(context: Context, pass: (progress: Progress) => Progress): Context {
  return {
    ...context,
    progress: (progress) => context.progress(pass(progress)),
    within: (seconds) => passing(context.within(seconds), pass),
  };
}

export function titled(context: Context, title: string): Context {
  return passing(context, (progress) => ({ ...progress, headline: `${title}: ${progress.headline}` }));
}

/** For what a command does, or in check mode would. */
export function is({ write }: Context, amount = 1): string {
  return write.stores ? (amount === 1 ? "is" : "are") : "would be";
}
