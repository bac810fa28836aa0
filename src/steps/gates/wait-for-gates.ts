import { Stopped } from "../../core/errors.ts";
import { finding, isError } from "../../core/findings/finding.ts";
import { gateRef, reportOf, tallyOf, type GateReport } from "../../core/gates/gate.ts";
import { validateGates, type GateArgs } from "../../options/gate-options.ts";
import type { Context } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Outcome } from "../shared/step.ts";
import { OVERTIME_SECONDS } from "../shared/waiter.ts";
import { GateReader, READ_SECONDS } from "./read-gates.ts";
import { soak, type SoakGoal } from "./soak.ts";

export interface GateGoal extends GateArgs, Partial<SoakGoal> {
  /** Seconds for the gates to open; 0 for no limit. The soak comes on top. */
  timeout: number;
  /** When the wave's nodes came back, in milliseconds. A status from before that does not count. */
  since?: number;
}

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5000;

/** Looks once. A closed gate is an error. */
export async function lookAtGates(context: Context, args: GateArgs): Promise<GateReport> {
  await validateGates(args);
  return reportOf(await new GateReader(args).read(context));
}

/**
 * Waits until every gate is open in one and the same look, and then for the soak. Check mode looks once, and
 * there too a closed gate is an error. Give it a context without a deadline.
 */
export async function waitForGates(context: Context, goal: GateGoal): Promise<Outcome & GateReport> {
  if (!context.write.stores) return outcomeOf(await lookAtGates(context, goal));
  await validateGates(goal);
  const reader = new GateReader(goal, goal.since);
  const opened = await untilOpen(context, reader, goal.timeout);
  if (!goal.soak || opened.failed || opened.findings.some(isError)) return opened;

  const { soak: seconds, nodes = [], workloads = [], timeout } = goal;
  const soaked = await soak(context, reader, { soak: seconds, nodes, workloads }, timeout);
  const msg = soaked.findings.some(isError)
    ? `the cluster did not stay healthy for the soak of ${seconds} s`
    : `${tallyOf(soaked.gates)}, and the cluster stayed healthy for ${seconds} s`;
  return { ...soaked, msg, failed: context.signal.aborted || undefined };
}

function outcomeOf(report: GateReport): Outcome & GateReport {
  return { msg: tallyOf(report.gates), ...report };
}

async function untilOpen(
  context: Context,
  reader: GateReader,
  timeout: number,
): Promise<Outcome & GateReport> {
  const { clock } = context;
  const end = timeout ? clock.now() + timeout * 1000 : Infinity;
  const alarm = new Alarm(context);
  let report: GateReport = { findings: [], gates: [] };
  try {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.25, LONGEST_PAUSE_MS)) {
      const left = Math.max(0, Math.ceil((end - clock.now()) / 1000));
      report = reportOf(await reader.read(context, Math.min(READ_SECONDS, left + OVERTIME_SECONDS)));
      const closed = report.gates.filter(({ open }) => !open);
      if (closed.length === 0 || clock.now() >= end) return outcomeOf(report);
      context.progress({
        headline: `Waiting for gates: ${tallyOf(report.gates)}`,
        waiting: closed.map(({ name, reason }) => ({ name: `Gate ${name}`, reason })),
      });
      await alarm.wait(Math.min(pause, end - clock.now()));
    }
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    const msg = `the wait for the gates was stopped (${error.message})`;
    const stopped = finding("error", "NotChecked", gateRef("*"), msg, "run again");
    return { msg, failed: true, gates: report.gates, findings: [...report.findings, stopped] };
  }
}
