import { InputError } from "../errors.ts";
import { accepting, isAccepted, isError, type Code, type Finding } from "../findings/finding.ts";
import type { PodPolicy } from "../drain/pod-rules.ts";
import { quorumFindings } from "../gates/quorum.ts";
import { count } from "../text.ts";
import { impactOf, type Impact } from "./impact.ts";
import { buildModel, type Terms } from "./model.ts";
import { nodeFindings, skewFindings } from "./checks/nodes.ts";
import { podFindings } from "./checks/pods.ts";
import type { ClusterState } from "../snapshot/state.ts";
import { troubleFindings } from "./checks/troubles.ts";
import { simulateRoll } from "./simulate/waves.ts";

export interface Roll {
  /** Exact names. */
  nodes: string[];
  /** Nodes that an interrupted roll left cordoned. They go first, whatever their state. */
  inProgress?: string[];
  /** A count, or a percentage of the nodes. */
  maxUnavailable: number | string;
  targetVersion?: string;
  accept?: readonly string[];
  now: number;
}

export interface DrainRules {
  policy: PodPolicy;
  /** Seconds that a drain gives a pod to stop; 0 for as long as it takes. */
  timeout: number;
}

export interface Plan {
  feasible: boolean;
  waves: string[][];
  findings: Finding[];
  maxUnavailable: number;
  /** How many errors `accept` has turned into warnings. */
  accepted: number;
  impact: Impact;
}

const severities = ["error", "warning", "info"];

/** No drain goes past these, whatever is accepted. */
const refusals: Code[] = ["UnmanagedPod", "LocalData", "DaemonSetPod"];

function withCaveat(one: Finding, accept: readonly string[] = []): Finding {
  if (!isError(one) || !isAccepted(one, accept)) return one;
  const caveat = refusals.includes(one.code)
    ? "the drain will fail if the pod is still there"
    : "the roll may stop at it";
  return { ...one, message: `${one.message}; this is accepted, but ${caveat}` };
}

export function plan(state: ClusterState, roll: Roll, { timeout, ...rules }: DrainRules): Plan {
  const inProgress = new Set(roll.inProgress);
  const terms: Terms = {
    ...rules,
    rolled: new Set([...roll.nodes, ...inProgress]),
    inProgress,
    now: roll.now,
  };
  const known = new Set(state.nodes.map(({ metadata }) => metadata.name));
  for (const name of terms.rolled) if (!known.has(name)) throw new InputError(`node "${name}" not found`);

  const model = buildModel(state, terms);
  const { nodes } = model.fleet;
  const maxUnavailable = countOf(roll.maxUnavailable, terms.rolled.size);
  const walk = simulateRoll(model, maxUnavailable);
  const waves = walk.waves.map((wave) => wave.map((node) => nodes[node]!.metadata.name));
  const found = [
    ...state.findings.filter(({ object }) => rules.policy.surge || object.kind !== "HorizontalPodAutoscaler"),
    ...skewFindings(nodes, terms, state.serverVersion, roll.targetVersion),
    ...nodeFindings(nodes, terms),
    ...quorumFindings(state.nodes, state.objects.Pod ?? [], waves, inProgress),
    ...podFindings(model, state.objects.Pod ?? [], timeout),
    ...troubleFindings(model, walk.troubles),
  ];

  const turns = new Map(waves.flat().map((name, turn) => [name, turn]));
  const turnOf = ({ node = "" }: Finding): number => turns.get(node) ?? -1;
  const findings = accepting(
    found.map((one) => withCaveat(one, roll.accept)),
    roll.accept,
  ).sort((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity) || turnOf(a) - turnOf(b));
  const accepted = found.filter(isError).length - findings.filter(isError).length;
  const impact = impactOf(model, walk.troubles[0] ?? []);
  return { feasible: !findings.some(isError), waves, findings, maxUnavailable, accepted, impact };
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

/** A percentage is rounded down, as Ansible's `serial` is, but never to none. */
export function countOf(amount: number | string, nodes: number): number {
  const exact = String(amount).endsWith("%") ? (parseFloat(String(amount)) * nodes) / 100 : Number(amount);
  return Math.max(1, Math.floor(exact));
}
