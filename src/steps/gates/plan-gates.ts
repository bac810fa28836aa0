import { accepting } from "../../core/findings/finding.ts";
import { builtInGates } from "../../core/gates/built-in.ts";
import {
  reportOf,
  uncheckedGate,
  type BuiltInGate,
  type GateReport,
  type Reading,
} from "../../core/gates/gate.ts";
import { matches } from "../../core/kube/selector.ts";
import { isOut } from "../../core/roll/node-record.ts";
import { customKindOf } from "../../core/snapshot/custom.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { validateGates, type GateArgs } from "../../options/gate-options.ts";
import type { Context } from "../../ports.ts";
import { forbiddenBuiltIn, GateReader } from "./read-gates.ts";

async function readFrom(state: ClusterState, gate: BuiltInGate, isSaved: boolean): Promise<Reading> {
  const { custom, forbidden } = state;
  const kind = customKindOf(`${gate.resource?.api_version}/v1`, gate.resource?.kind ?? "");
  if (kind && forbidden?.includes(kind)) return forbiddenBuiltIn(gate);
  const objects = kind && custom?.[kind];
  if (!objects?.length) return { findings: [] };
  const { podLabels: matchLabels } = gate;
  const pods =
    matchLabels && state.objects.Pod?.filter((pod) => matches({ matchLabels }, pod.metadata.labels));
  // The snapshots of earlier releases left Patroni's annotation out.
  if (isSaved && pods?.length && !pods.some(({ metadata }) => metadata.annotations?.status))
    return uncheckedGate(gate.name, "this snapshot does not hold what it reads", "take a new snapshot");
  return (await import("../../core/gates/judge-objects.ts")).judgeFor(gate, true)(objects, undefined, pods);
}

/**
 * The gates' states for a plan. The built-in ones are judged from `state`, and the user's from the cluster,
 * unless the plan is made from a snapshot.
 */
export async function planGates(
  context: Context,
  state: ClusterState,
  args: GateArgs & { snapshot?: string; accept?: readonly string[] },
): Promise<GateReport> {
  await validateGates(args);
  const { gates = [], skip_gates = [], snapshot, accept = [] } = args;
  const builtIn = builtInGates.filter(({ name }) => !skip_gates.includes(name));
  const own =
    snapshot === undefined
      ? await new GateReader({ gates, skip_gates: builtInGates.map(({ name }) => name) }).read(context)
      : gates.map(({ name }) =>
          uncheckedGate(name, "a snapshot does not hold what it reads", "plan against the cluster"),
        );
  const report = reportOf([
    ...(await Promise.all(builtIn.map((gate) => readFrom(state, gate, snapshot !== undefined)))),
    ...own,
  ]);
  // A gate may be closed because an interrupted roll has a node out, and the roll puts that node back first.
  const excused = state.nodes.some(isOut) ? ["GateClosed"] : accept;
  return { ...report, findings: accepting(report.findings, excused) };
}
