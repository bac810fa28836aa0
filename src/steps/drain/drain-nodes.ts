import { foreignCordon, isCordoned, isOurCordon } from "../../core/kube/cordon.ts";
import {
  headlineOf,
  podLines,
  type NodeReport,
  type PodReport,
  type Surged,
} from "../../core/drain/report.ts";
import { nodeFinding, type Finding } from "../../core/findings/finding.ts";
import { isReady, type Node } from "../../core/kube/objects.ts";
import { surgeOf, type SurgeCarrier } from "../../core/drain/surge.ts";
import type { WorkloadState } from "../../core/workloads/state.ts";
import { limitOf } from "../../options/drain-options.ts";
import { DEFAULT_TIMEOUT } from "../../options/shared.ts";
import type { Balancers } from "./balancers.ts";
import { cordon, schedulingLine, schedulingOf, schedulingSentence, type Scheduling } from "./cordon.ts";
import { announce } from "../shared/events.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { Deadline } from "./deadline.ts";
import { isHopeless } from "./forecast.ts";
import { Guards } from "./guards.ts";
import { methodFor } from "./methods.ts";
import { refusal } from "./preview.ts";
import { ProgressBoard } from "./progress-board.ts";
import { survey as takeSurvey, type DrainArgs, type Target } from "./survey.ts";
import { undoAbandoned, undoSurges } from "./undo-surge.ts";

export interface Drained {
  /** In k8s_drain's words. */
  result: string;
  pods: PodReport[];
  workloads: WorkloadState[];
  /** Each node, and whether it is now schedulable. */
  nodes: Scheduling[];
}

export interface NodeDrained {
  node: string;
  drained: boolean;
  headline: string;
  findings: Finding[];
  pods: PodReport[];
  /** Those of `pods` that this drain evicted or deleted, or would evict. */
  evicted: PodReport[];
  surges: Surged[];
}

export interface DrainManner {
  /** As a roll's wave: the nodes are emptied at the same time, and a pod that is refused stops its own node alone. */
  together?: boolean;
  /** Each node that is emptied leaves them, at the latest when its drain ends. Check mode does not call it. */
  balancers?: Balancers;
  /** Seconds without progress after which a drain stops, where its options give no timeout; 0 for never. */
  patience?: number;
}

function remarksOn(node: Node): Finding[] {
  const notReady = nodeFinding(
    "warning",
    "NodeNotReady",
    node,
    "it is not Ready, so its pods may never finish terminating",
    "bring its kubelet back",
  );
  return [
    ...(isReady(node) ? [] : [notReady]),
    ...(isCordoned(node) && !isOurCordon(node) ? [foreignCordon(node, "info")] : []),
  ];
}

function nodeDrained(report: NodeReport, headline: string, remarks: Finding[]): NodeDrained {
  const { node, pods, shortfall, surges = [] } = report;
  const evicted = pods.filter(({ outcome }) => ["evicted", "deleted", "would_evict"].includes(outcome));
  const findings = [...report.findings, ...remarks].map((one) => ({ ...one, node }));
  return { node, drained: !shortfall, headline, findings, pods, evicted, surges };
}

type Result = Outcome & Drained & { by_node?: NodeDrained[] };

/** Refuses, or cordons all the nodes and then empties them. It keeps its own time: `context` needs no deadline. */
export async function drainNodes(
  context: Context,
  nodes: Node[],
  args: DrainArgs,
  manner: DrainManner = {},
): Promise<Result> {
  const deadline = new Deadline(context, limitOf(args), manner.patience ?? DEFAULT_TIMEOUT);
  try {
    return await drainWithin(deadline, nodes, args, manner);
  } finally {
    deadline.end();
  }
}

async function drainWithin(
  deadline: Deadline,
  nodes: Node[],
  args: DrainArgs,
  { together = false, balancers, patience = DEFAULT_TIMEOUT }: DrainManner,
): Promise<Result> {
  const { context } = deadline;
  const { write } = context;
  const survey = await takeSurvey(context, nodes, args, together);
  const { targets, filter, surged } = survey;
  const isOurs = (carrier: SurgeCarrier): boolean =>
    nodes.some(({ metadata }) => metadata.name === surgeOf(carrier)?.node);

  const guards = new Guards(context, survey, (((limitOf(args) ?? patience) || DEFAULT_TIMEOUT) * 1000) / 3);
  if (write.stores) await guards.prepare(balancers !== undefined);
  const method = methodFor(context, survey, {
    guards,
    deadline,
    balancers,
    board: new ProgressBoard(context),
  });
  const forecasts = await Promise.all(targets.map((target) => method.foresee(target)));
  const blocked = targets.filter(
    ({ pods }, index) =>
      [...pods.items.values()].some((pod) => filter(pod).action === "refuse") ||
      forecasts[index]?.some(({ findings }) => findings.some((one) => isHopeless(one, args))),
  );
  const isRefused = blocked.length > 0;
  const going = targets.filter((target) => !(together ? blocked.includes(target) : isRefused));
  await Promise.all(going.map(async (target) => (target.node = await cordon(context, target.node))));
  const general = [...survey.findings];
  const others = going.length > 0 ? surged.filter((one) => !isOurs(one)) : [];
  general.push(...(await undoAbandoned(context, others)));

  async function empty(target: Target, index: number): Promise<NodeReport> {
    const foreseen = forecasts[index] ?? [];
    try {
      if (!going.includes(target)) return refusal(context, survey, target, foreseen);
      return await method.empty(target, foreseen);
    } finally {
      target.pods.close();
    }
  }
  if (together) for (const target of going) guards.emptying.add(target);
  const reports = together ? await Promise.all(targets.map(empty)) : [];
  if (!together) for (const [index, target] of targets.entries()) reports.push(await empty(target, index));
  guards.close();
  survey.budgets?.close();
  // Last, so that an extra replica left by a killed run still covers for the pod that it was made for.
  general.push(...(await undoSurges(context, surged.filter(isOurs))));
  general.push(...survey.optional.findings, ...survey.held.reader.findings);

  const headlines = reports.map((report) => headlineOf(report, write.stores));
  if (write.journal.length > 0)
    await Promise.all(
      targets.map(({ node }, index) =>
        reports[index]?.shortfall
          ? announce(context, node, "DrainFailed", headlines[index] ?? "", "Warning")
          : announce(context, node, "Drained", headlines[index] ?? ""),
      ),
    );

  const byNode = reports.map((report, index) =>
    nodeDrained(report, headlines[index] ?? "", remarksOn(nodes[index]!)),
  );
  const own = together
    ? byNode.flatMap(({ findings }) => findings)
    : [...reports.flatMap(({ findings }) => findings), ...nodes.flatMap(remarksOn)];
  const pods = reports.flatMap((report) => report.pods);
  const lines = reports.map((report) => podLines(report.pods));
  const after = targets.map(({ node }) => node);
  return {
    msg: headlines.join("; "),
    failed: reports.some(({ shortfall }) => shortfall),
    findings: [...own, ...general],
    result: isRefused ? headlines.join("; ") : resultOf(write.stores, nodes, after, pods),
    pods,
    workloads: survey.workloads,
    nodes: after.map(schedulingOf),
    ...(together && { by_node: byNode }),
    diff: {
      before: nodes.map((node, index) => schedulingLine(node) + lines[index]?.before).join(""),
      after: after.map((node, index) => schedulingLine(node) + lines[index]?.after).join(""),
    },
  };
}

function resultOf(stores: boolean, before: Node[], after: Node[], pods: PodReport[]): string {
  const removed = pods.filter(({ outcome }) => outcome !== "skipped" && outcome !== "blocked").length;
  const tally = stores
    ? `${removed} Pod(s) deleted from node.`
    : `Would have deleted ${removed} Pod(s) from node if not in check mode.`;
  const cordons = before.map((node, index) => schedulingSentence(node, after[index] ?? node));
  return [...cordons, ...(removed > 0 ? [tally] : [])].join(" ");
}
