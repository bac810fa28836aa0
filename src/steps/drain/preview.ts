import { isCordoned } from "../../core/kube/cordon.ts";
import { blockedBy, podReport, remainder, type NodeReport } from "../../core/drain/report.ts";
import { replicasOf } from "../../core/drain/surge.ts";
import { isError, nodeFinding } from "../../core/findings/finding.ts";
import { isTerminating } from "../../core/kube/pods.ts";
import { count } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { isBlocked, type PodForecast } from "./forecast.ts";
import type { Survey, Target } from "./survey.ts";

/** A node's pods where none has been evicted: each is skipped, blocked, or `otherwise`. */
function untouched(
  { filter }: Survey,
  { node, pods }: Target,
  forecasts: PodForecast[],
  otherwise: "skipped" | "would_evict",
): NodeReport {
  const forecastOf = new Map(forecasts.map((podForecast) => [podForecast.pod.metadata.uid, podForecast]));
  const findings = new Set(forecasts.flatMap((podForecast) => podForecast.findings));
  const reports = [...pods.items.values()].map((pod) => {
    const verdict = filter(pod);
    const podForecast = forecastOf.get(pod.metadata.uid);
    if (verdict.action === "skip") return podReport(pod, "skipped", verdict.reason);
    if (verdict.action === "refuse") {
      for (const one of verdict.findings) findings.add(one);
      return blockedBy(pod, verdict.findings);
    }
    if (podForecast && isBlocked(podForecast)) return blockedBy(pod, podForecast.findings.filter(isError));
    if (otherwise === "skipped") return podReport(pod, "skipped", "left alone, as other pods cannot go");
    return isTerminating(pod)
      ? podReport(pod, "gone", "it is already terminating")
      : podReport(pod, otherwise, podForecast?.note ?? "");
  });
  return { node: node.metadata.name, pods: reports, findings: [...findings] };
}

/** The report of a drain that stops, or would, before its first write. */
export function refusal(
  { write }: Context,
  survey: Survey,
  target: Target,
  forecasts: PodForecast[],
): NodeReport {
  const report = untouched(survey, target, forecasts, write.stores ? "skipped" : "would_evict");
  const blocked = report.pods.filter(({ outcome }) => outcome === "blocked").length;
  const cause = blocked > 0 ? `${count(blocked, "pod")} cannot go` : "pods on another node cannot go";
  const done = isCordoned(target.node) ? "evicted" : "cordoned or evicted";
  return { ...report, shortfall: `${cause}, so nothing ${write.stores ? "was" : "would be"} ${done}` };
}

/** Check mode's drain. Its writer only takes note, and nothing would move if it waited. */
export async function previewDrain(
  { write }: Context,
  survey: Survey,
  target: Target,
  forecasts: PodForecast[],
): Promise<NodeReport> {
  const going = forecasts.filter((podForecast) => !isBlocked(podForecast) && !isTerminating(podForecast.pod));
  await Promise.all(going.map(({ pod }) => write.evict(pod, {})));
  const report = untouched(survey, target, forecasts, "would_evict");
  if (going.length > 0) {
    const message =
      "admission webhooks were not asked about these evictions, and no room was sought for the replacements";
    const remedy = "slipway plan says whether they have somewhere to go";
    report.findings.push(nodeFinding("info", "NotChecked", target.node, message, remedy));
  }
  const surged = new Set(going.flatMap(({ surged }) => surged ?? []));
  const surges = [...surged].map((deployment) => {
    const { namespace = "", name } = deployment.metadata;
    return { namespace, name, from: replicasOf(deployment), to: replicasOf(deployment) + 1 };
  });
  return { ...report, surges, shortfall: remainder(report.pods, ["would remain", "would remain"]) };
}
