import type { Finding } from "../findings/finding.ts";
import { pathOf, refTo, titleOf, type Pod } from "../kube/objects.ts";
import { ownerOf } from "../kube/pods.ts";
import { count, groupBy } from "../text.ts";

export type PodOutcome = "evicted" | "deleted" | "gone" | "skipped" | "blocked" | "would_evict";

export interface PodReport {
  namespace: string;
  name: string;
  uid: string;
  /** The title of its workload, such as "Deployment shop/web", or else its own. */
  owner: string;
  outcome: PodOutcome;
  reason: string;
  /** From its eviction until it had gone. */
  stop_seconds?: number;
}

export interface Surged {
  namespace: string;
  name: string;
  from: number;
  to: number;
}

export interface NodeReport {
  node: string;
  pods: PodReport[];
  findings: Finding[];
  /** The Deployments that had, or would have, an extra replica. */
  surges?: Surged[];
  /** Why the node is not drained; absent where it is, or would be. */
  shortfall?: string;
}

export function podReport(pod: Pod, outcome: PodOutcome, reason: string): PodReport {
  const { namespace = "", name, uid } = pod.metadata;
  return { namespace, name, uid, owner: titleOf(ownerOf(pod) ?? refTo("Pod", pod)), outcome, reason };
}

export function blockedBy(pod: Pod, findings: Finding[]): PodReport {
  return podReport(pod, "blocked", findings.map(({ message }) => message).join(", and "));
}

/** "1 of 12 pods remains", or nothing where none does. */
export function remainder(pods: PodReport[], verb: [one: string, many: string]): string | undefined {
  const blocked = pods.filter(({ outcome }) => outcome === "blocked").length;
  const all = pods.filter(({ outcome }) => outcome !== "skipped").length;
  return blocked > 0 ? `${blocked} of ${count(all, "pod")} ${verb[blocked === 1 ? 0 : 1]}` : undefined;
}

export function headlineOf({ node, pods, shortfall }: NodeReport, stores: boolean): string {
  if (shortfall) return `${node} ${stores ? "is not" : "would not be"} drained: ${shortfall}`;
  const tallies = [...groupBy(pods, ({ outcome }) => outcome)].map(
    ([outcome, alike]) => `${count(alike.length, "pod")} ${outcome === "would_evict" ? "to evict" : outcome}`,
  );
  return `${node} ${stores ? "is" : "would be"} drained: ${tallies.join(", ") || "it has no pods"}`;
}

/** The node's pods before and after, one a line. */
export function podLines(pods: PodReport[]): { before: string; after: string } {
  const line = (pod: PodReport, note = ""): string => `  pod ${pathOf(pod)}${note}\n`;
  const staying = pods.filter(({ outcome }) => outcome === "skipped" || outcome === "blocked");
  return {
    before: pods.map((pod) => line(pod)).join(""),
    after: staying
      .map((pod) => line(pod, pod.outcome === "blocked" ? ` (blocked: ${pod.reason})` : ""))
      .join(""),
  };
}
