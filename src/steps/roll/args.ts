import type { PodReport } from "../../core/drain/report.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { KEPT_SECONDS } from "../../core/roll/lock.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { StepError } from "../../core/roll/step-error.ts";
import type { command } from "../../options/commands/roll.ts";
import { timeoutOf } from "../../options/drain-options.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";

export type RollArgs = ArgsOf<typeof command.options>;
export type HostArgs = NonNullable<RollArgs["hosts"]>[number];

/** The arguments of a step between begin and finish. */
export type RunArgs = RollArgs & Required<Pick<RollArgs, "run">>;

/** What such a step found. `msg` is empty where it had nothing to do. */
export interface Answer extends Outcome {
  /** Its own, without those that it was handed. */
  errors?: StepError[];
  /** The nodes that the wave goes on with, where the step has changed them. */
  wave?: string[];
  /** The nodes that it took through their phase. */
  passed?: string[];
  /** From drain. */
  pods?: PodReport[];
  /** From upgrade: the nodes on which the user's tasks may run, and those of them whose handlers may be owed. */
  permitted?: string[];
  interrupted?: string[];
  /** From upgrade: by node, a string for each mount that is in its table for as long as it holds the node up. */
  held?: Record<string, string[]>;
  /** By node: why its on_failure hooks are due. */
  troubled?: Record<string, Omit<StepError, "node"> & { state: "failed" }>;
  /** Whether the run is to end after this wave, though nothing has failed. */
  pausing?: boolean;
  /** From finish. */
  state?: "finished" | "failed" | "paused" | "open";
  page?: string;
}

export type RunStep = (context: Context, args: RunArgs, roll: RollRecord) => Promise<Answer>;

export function acceptedBy({ accept = [], drain }: RollArgs): string[] {
  return [...accept, ...(drain.accept ?? [])];
}

/** Whether a wait's or a check's outcome stops the roll. */
export function stops(
  { failed, findings }: { failed?: boolean; findings: Finding[] },
  args: RollArgs,
): boolean {
  return Boolean(failed) || accepting(findings, acceptedBy(args)).some(isError);
}

export function drainOf(args: RollArgs): RollArgs["drain"] {
  return { ...args.drain, timeout: timeoutOf(args.drain, args.timeout), accept: acceptedBy(args) };
}

export function lockSeconds({ lock_duration }: RollArgs, isKept: boolean | undefined): number {
  return isKept ? Math.min(lock_duration, KEPT_SECONDS) : lock_duration;
}

/** What a node's host reported, if the caller tells. */
export function hostOf({ hosts }: RollArgs, node: string): HostArgs | undefined {
  return hosts?.find((host) => (host.node ?? host.name) === node);
}
