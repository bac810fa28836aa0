import { isCordoned } from "../../core/cordon.ts";
import { blockedBy, podReport, remainder, type NodeReport } from "../../core/drain/report.ts";
import { finding, isError } from "../../core/finding.ts";
import { refTo } from "../../core/objects.ts";
import { isTerminating } from "../../core/pods.ts";
import { count } from "../../core/text.ts";
import type { Context } from "../ports.ts";
import { isBlocked, type Prospect } from "./forecast.ts";
import type { Survey, Target } from "./survey.ts";

/** A node's pods where none has been evicted: each is skipped, blocked, or `otherwise`. */
function untouched(
  { judge }: Survey,
  { node, pods }: Target,
  prospects: Prospect[],
  otherwise: "skipped" | "would_evict",
): NodeReport {
  const prospectOf = new Map(prospects.map((prospect) => [prospect.pod.metadata.uid, prospect]));
  const findings = new Set(prospects.flatMap((prospect) => prospect.findings));
  const reports = [...pods.items.values()].map((pod) => {
    const verdict = judge(pod);
    const prospect = prospectOf.get(pod.metadata.uid);
    if (verdict.action === "skip") return podReport(pod, "skipped", verdict.reason);
    if (verdict.action === "refuse") {
      for (const one of verdict.findings) findings.add(one);
      return blockedBy(pod, verdict.findings);
    }
    if (prospect && isBlocked(prospect)) return blockedBy(pod, prospect.findings.filter(isError));
    if (otherwise === "skipped") return podReport(pod, "skipped", "left alone, as other pods cannot go");
    return isTerminating(pod)
      ? podReport(pod, "gone", "it is already terminating")
      : podReport(pod, otherwise, prospect?.note ?? "");
  });
  return { node: node.metadata.name, pods: reports, findings: [...findings] };
}

/** The report of a drain that stops, or would, before its first write. */
export function refusal(
  { write }: Context,
  survey: Survey,
  target: Target,
  prospects: Prospect[],
): NodeReport {
  const report = untouched(survey, target, prospects, write.stores ? "skipped" : "would_evict");
  const blocked = report.pods.filter(({ outcome }) => outcome === "blocked").length;
  const cause = blocked > 0 ? `${count(blocked, "pod")} cannot go` : "pods on another node cannot go";
  const done = isCordoned(target.node) ? "evicted" : "cordoned or evicted";
  return { ...report, shortfall: `${cause}, so nothing ${write.stores ? "was" : "would be"} ${done}` };
}

/** Check mode's drain. Its writer only takes note, and nothing would move if it waited. */
export async function rehearse(
  { write }: Context,
  survey: Survey,
  target: Target,
  prospects: Prospect[],
): Promise<NodeReport> {
  const going = prospects.filter((prospect) => !isBlocked(prospect) && !isTerminating(prospect.pod));
  await Promise.all(going.map(({ pod }) => write.evict(pod, {})));
  const report = untouched(survey, target, prospects, "would_evict");
  if (going.length > 0) {
    const message =
      "admission webhooks were not asked about these evictions, nor was room sought for the pods";
    const remedy = "slipway plan says whether they have somewhere to go";
    report.findings.push(finding("info", "NotChecked", refTo("Node", target.node), message, remedy));
  }
  return { ...report, shortfall: remainder(report.pods, ["would remain", "would remain"]) };
}
