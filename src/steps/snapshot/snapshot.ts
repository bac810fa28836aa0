import { snapshotOf, type Snapshot } from "../../core/snapshot/snapshot.ts";
import { count } from "../../core/text.ts";
import { readWithMetrics } from "./read-for-plan.ts";
import type { Step } from "../shared/step.ts";

export const takeSnapshot: Step<{ timeout: number }, { snapshot: Snapshot }> = async (
  context,
  { timeout },
) => {
  const state = await readWithMetrics(context.within(timeout));
  const msg = `read ${count(state.nodes.length, "node")} and ${count(state.objects.Pod?.length ?? 0, "pod")}`;
  return { msg, findings: state.findings, snapshot: snapshotOf(state) };
};
