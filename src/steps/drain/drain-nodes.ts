import { foreignCordon, isCordoned, isOurCordon } from "../../core/kube/cordon.ts";
import { headlineOf, podLines, type NodeReport, type PodReport } from "../../core/drain/report.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { isReady, refTo, type Deployment, type Node } from "../../core/kube/objects.ts";
import { surgeOf } from "../../core/drain/surge.ts";
import type { WorkloadState } from "../../core/workloads/state.ts";
import { timeoutOf } from "../../options/drain-options.ts";
import { cordon, schedulingLine, schedulingOf, schedulingSentence, type Scheduling } from "./cordon.ts";
import { announce } from "../shared/events.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { NodeEmptier } from "./empty-node.ts";
import { forecast, isHopeless, type PodForecast } from "./forecast.ts";
import { refusal, previewDrain } from "./preview.ts";
import { survey as takeSurvey, type DrainArgs, type Survey } from "./survey.ts";
import { isAbandoned, undoSurges } from "./undo-surge.ts";

export interface Drained {
  /** In k8s_drain's words. */
  result: string;
  pods: PodReport[];
  workloads: WorkloadState[];
  /** Each node, and whether it is now schedulable. */
  nodes: Scheduling[];
}

/** Leaves a surge's owner time to undo it after its deadline. */
const EXPIRY_MARGIN = 15;

function remarksOn(node: Node): Finding[] {
  const notReady = finding(
    "warning",
    "NodeNotReady",
    refTo("Node", node),
    "it is not Ready, so its pods may never finish terminating",
    "bring its kubelet back",
  );
  return [
    ...(isReady(node) ? [] : [notReady]),
    ...(isCordoned(node) && !isOurCordon(node) ? [foreignCordon(node, "info")] : []),
  ];
}

async function abandonedElsewhere(context: Context, surged: Deployment[]): Promise<Deployment[]> {
  const verdicts = await Promise.all(
    surged.map(surgeOf).map(async (record) => record && isAbandoned(context, record)),
  );
  return surged.filter((_, index) => verdicts[index]);
}

/** Budgets are weighed beforehand only where that could change what happens: else the server's answer is quicker. */
async function forecastsOf(context: Context, survey: Survey): Promise<PodForecast[][]> {
  const { args, targets } = survey;
  if (context.write.stores && !args.fail_fast) return targets.map(() => []);
  const all = await Promise.all(targets.map((target) => forecast(context, survey, target)));
  if (!context.write.stores) return all;
  return all.map((forecasts) =>
    forecasts.filter(({ findings }) => findings.some((one) => isHopeless(one, args))),
  );
}

/** Refuses, or cordons all the nodes and then empties each. `context` has the drain's deadline. */
export async function drainNodes(
  context: Context,
  nodes: Node[],
  args: DrainArgs,
): Promise<Outcome & Drained> {
  const { write, clock } = context;
  const seconds = timeoutOf(args);
  const expires = seconds
    ? new Date(clock.now() + (seconds + EXPIRY_MARGIN) * 1000).toISOString()
    : undefined;
  const survey = await takeSurvey(context, nodes, args);
  const { targets, judge, surged } = survey;
  const findings = [...survey.findings, ...nodes.flatMap(remarksOn)];
  const isOurs = (deployment: Deployment): boolean =>
    nodes.some(({ metadata }) => metadata.name === surgeOf(deployment)?.node);

  const forecasts = await forecastsOf(context, survey);
  const isRefused =
    targets.some(({ pods }) => [...pods.items.values()].some((pod) => judge(pod).action === "refuse")) ||
    forecasts.flat().some((podForecast) => podForecast.findings.some((one) => isHopeless(one, args)));

  const reports: NodeReport[] = [];
  if (!isRefused) {
    await Promise.all(targets.map(async (target) => (target.node = await cordon(context, target.node))));
    const abandoned = await abandonedElsewhere(
      context,
      surged.filter((deployment) => !isOurs(deployment)),
    );
    // Another drain's leftovers do not fail this one.
    findings.push(
      ...(await undoSurges(context, abandoned)).map((one) => ({ ...one, severity: "warning" as const })),
    );
  }
  for (const [index, target] of targets.entries()) {
    const foreseen = forecasts[index] ?? [];
    if (isRefused) reports.push(refusal(context, survey, target, foreseen));
    else if (write.stores) reports.push(await new NodeEmptier(context, survey, target, expires).run());
    else reports.push(await previewDrain(context, survey, target, foreseen));
    target.pods.close();
  }
  survey.budgets?.close();
  // Last, so that an extra replica left by a killed run still covers for the pod that it was made for.
  findings.push(...(await undoSurges(context, surged.filter(isOurs))));

  const headlines = reports.map((report) => headlineOf(report, write.stores));
  if (write.journal.length > 0)
    await Promise.all(
      targets.map(({ node }, index) =>
        reports[index]?.shortfall
          ? announce(context, node, "DrainFailed", headlines[index] ?? "", "Warning")
          : announce(context, node, "Drained", headlines[index] ?? ""),
      ),
    );

  const pods = reports.flatMap((report) => report.pods);
  const obstacles = reports.flatMap((report) => report.findings);
  const lines = reports.map((report) => podLines(report.pods));
  return {
    msg: headlines.join("; "),
    failed: reports.some(({ shortfall }) => shortfall),
    findings: [...obstacles, ...findings, ...survey.optional.findings],
    result: isRefused
      ? headlines.join("; ")
      : resultOf(
          write.stores,
          nodes,
          targets.map(({ node }) => node),
          pods,
        ),
    pods,
    workloads: survey.workloads,
    nodes: targets.map(({ node }) => schedulingOf(node)),
    diff: {
      before: nodes.map((node, index) => schedulingLine(node) + lines[index]?.before).join(""),
      after: targets.map(({ node }, index) => schedulingLine(node) + lines[index]?.after).join(""),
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
