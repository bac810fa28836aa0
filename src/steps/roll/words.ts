import type { Context, Progress } from "../../ports.ts";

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
