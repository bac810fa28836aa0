import type { Finding } from "../../core/findings/finding.ts";
import type { Context } from "../../ports.ts";

/** What a step found. `changed`, `warnings`, `accept` and `fail_on` are applied to it by the runner. */
export interface Outcome {
  /** One line. The runner adds the errors to it. */
  msg: string;
  findings: Finding[];
  /** Fails the step whatever is accepted. */
  failed?: boolean;
  /** Shown by `--diff`. */
  diff?: { before: string; after: string };
}

export type Step<Args, Extra> = (context: Context, args: Args) => Promise<Outcome & Extra>;
