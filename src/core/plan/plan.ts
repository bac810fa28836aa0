import { InputError } from "../errors.ts";
import { accepting, isAccepted, isError, type Finding } from "../findings/finding.ts";
import type { PodPolicy } from "../drain/pod-rules.ts";
import type { Settings } from "../findings/settings.ts";
import type { GateReport, GateState } from "../gates/gate.ts";
import { quorumFindings } from "../gates/quorum.ts";
import { count } from "../text.ts";
import { backendsOf, darkServices, withDarkServices } from "./dark-services.ts";
import { impactOf, type Impact } from "./impact.ts";
import { buildModel, type Terms } from "./model.ts";
import { admissionFindings } from "./checks/admission.ts";
import { beyondTheTable } from "../hosts/releases.ts";
import { nodeFindings, removedApiFindings, skewFindings } from "./checks/nodes.ts";
import { podFindings } from "./checks/pods.ts";
import type { Pool } from "./pools.ts";
import { unmatchedFindings } from "./checks/unmatched.ts";
import type { ClusterState } from "../snapshot/state.ts";
import { troubleFindings } from "./checks/troubles.ts";
import { forecast, type DrainLimit } from "./forecast/forecast.ts";
import type { Estimate, Narrowed } from "./outline.ts";
import { waveRulesOf } from "./simulate/wave-rules.ts";
import { simulateRoll } from "./simulate/find-order.ts";
import { CANARY } from "./simulate/waves.ts";
import type { WaveOptions } from "./wave-options.ts";

export interface Roll extends WaveOptions {
  /** Exact names. */
  nodes: string[];
  /** Nodes that an interrupted roll left cordoned. They go first, whatever their state. */
  inProgress?: string[];
  targetVersion?: string;
  accept?: readonly string[];
  /** The gates, where they were read. */
  gates?: GateReport;
  now: number;
}

export interface DrainRules {
  policy: PodPolicy;
  limit: DrainLimit;
}

export interface Plan {
  feasible: boolean;
  waves: string[][];
  findings: Finding[];
  /** The worker that goes first, and alone. */
  canary?: string;
  pools: readonly Pool[];
  /** The highest limit of any pool. */
  maxUnavailable: number;
  /** How many errors `accept` has turned into warnings. */
  accepted: number;
  impact: Impact;
  narrowed: Narrowed[];
  estimate: Estimate;
  gates?: GateState[];
  settings?: Settings;
}

const severities = ["error", "warning", "info"];

function withCaveat(one: Finding, accept: readonly string[] = []): Finding {
  if (!isError(one) || !isAccepted(one, accept)) return one;
  return { ...one, message: `${one.message}; this is accepted, but the roll may stop at it` };
}

export function plan(state: ClusterState, roll: Roll, { policy, limit }: DrainRules): Plan {
  const inProgress = new Set(roll.inProgress);
  const terms: Terms = {
    policy: { ...policy, avoidsDowntime: true, accept: roll.accept },
    rolled: new Set([...roll.nodes, ...inProgress]),
    inProgress,
    now: roll.now,
  };
  const known = new Set(state.nodes.map(({ metadata }) => metadata.name));
  for (const name of terms.rolled) if (!known.has(name)) throw new InputError(`node "${name}" not found`);

  const model = buildModel(state, terms);
  const { nodes } = model.fleet;
  const waveRules = waveRulesOf(state, model, roll);
  const { waves: simulated, troubles } = simulateRoll(model, waveRules);
  const waves = simulated.map((wave) => wave.nodes.map((node) => nodes[node]!.metadata.name));
  const { Service: services } = state.objects;
  const backends = backendsOf(services ?? [], model.replicas);
  const { estimate, findings: slowDrains } = forecast(model, simulated, backends, roll, limit);
  const dark =
    services && darkServices(model, services, backends, { waves: simulated, troubles: troubles[0] ?? [] });
  const found = [
    ...state.findings.filter(({ node }) => !node || terms.rolled.has(node)),
    ...skewFindings(nodes, terms, state.serverVersion, roll.targetVersion),
    ...removedApiFindings(state, roll.targetVersion),
    ...beyondTheTable(roll.targetVersion),
    ...(roll.gates?.findings ?? []),
    ...nodeFindings(nodes, terms),
    ...quorumFindings(state.nodes, state.objects.Pod ?? [], waves, inProgress),
    ...podFindings(model, state.objects.Pod ?? [], policy.gracePeriod === undefined ? limit.seconds : 0),
    ...withDarkServices(troubleFindings(model, troubles), dark ?? [], backends),
    ...admissionFindings(model, state, troubles[0] ?? []),
    ...slowDrains,
  ];
  found.push(...unmatchedFindings(state, roll, policy, found));

  const turns = new Map(waves.flat().map((name, turn) => [name, turn]));
  const turnOf = ({ node = "" }: Finding): number => turns.get(node) ?? -1;
  const findings = accepting(
    found.map((one) => withCaveat(one, roll.accept)),
    roll.accept,
  ).sort((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity) || turnOf(a) - turnOf(b));
  const accepted = found.filter(isError).length - findings.filter(isError).length;
  return {
    feasible: !findings.some(isError),
    waves,
    findings,
    pools: roll.pools,
    canary: waves[simulated.findIndex(({ reason }) => reason === CANARY)]?.[0],
    maxUnavailable: Math.max(
      1,
      ...roll.pools.flatMap((pool) => (pool.nodes.length > 0 ? pool.maxUnavailable : [])),
    ),
    accepted,
    impact: { ...impactOf(model, troubles[0] ?? []), dark_services: dark },
    narrowed: simulated.flatMap(({ nodes: { length }, reason }, index) =>
      length < waveRules.poolOf.get(waves[index]![0]!)!.maxUnavailable ? { wave: index + 1, reason } : [],
    ),
    estimate,
    gates: roll.gates?.gates,
  };
}

/** Completes "the roll …". */
export function verdictOf({
  feasible,
  findings,
  accepted,
}: Pick<Plan, "feasible" | "findings" | "accepted">): string {
  if (!feasible) return `is not feasible: it has ${count(findings.filter(isError).length, "blocker")}`;
  if (accepted === 0) return "is feasible";
  return `is feasible only because ${count(accepted, "blocker is", "blockers are")} accepted, and may stop there`;
}
