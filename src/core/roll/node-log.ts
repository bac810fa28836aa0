import type { Finding } from "../findings/finding.ts";
import { titleOf } from "../kube/objects.ts";

/** What happened to one node in a roll. It is kept on the node, and gathered into the roll's history. */
export interface NodeLog {
  /**
   * When it was cordoned, was empty, began your tasks, ended them, was uncordoned, was taken up by a
   * later run, and had its workloads back.
   */
  times: Partial<
    Record<"cordoned" | "drained" | "upgrading" | "upgraded" | "verified" | "resumed" | "done", string>
  >;
  /** Its kubelet's version before and after. */
  from?: string;
  to?: string;
  /** Pods evicted, by their workload's title ("Deployment shop/web") or else their own. */
  evicted?: Record<string, number>;
  /** By the same titles: the longest that one of those pods took to stop. */
  stopSeconds?: Record<string, number>;
  /** The titles of the Deployments that were surged. */
  surges?: string[];
  findings?: LoggedFinding[];
  /** Why its last attempt stopped. */
  failure?: { task: string; error: string };
}

export interface LoggedFinding extends Pick<Finding, "code" | "severity" | "message"> {
  /** The object's title. */
  object: string;
}

/** An annotation is read with every list of nodes, so it stays small. */
const MOST_FINDINGS = 10;
const LONGEST_TEXT = 500;

export interface LogEntry extends Partial<Omit<NodeLog, "findings">> {
  findings?: Finding[];
}

/** Times and versions are replaced, evictions add up, and a failure is forgotten unless the entry has one. */
export function logged(log: NodeLog | undefined, entry: LogEntry): NodeLog {
  const evicted = new Map(Object.entries(log?.evicted ?? {}));
  for (const [title, pods] of Object.entries(entry.evicted ?? {}))
    evicted.set(title, (evicted.get(title) ?? 0) + pods);
  const found = (entry.findings ?? [])
    .filter(({ severity }) => severity !== "info")
    .map(({ code, severity, object, message }) => ({
      code,
      severity,
      object: titleOf(object),
      message: message.slice(0, LONGEST_TEXT),
    }));
  const findings = new Map([...(log?.findings ?? []), ...found].map((one) => [one.code + one.object, one]));
  const surges = new Set([...(log?.surges ?? []), ...(entry.surges ?? [])]);
  return {
    times: { ...log?.times, ...entry.times },
    from: log?.from ?? entry.from,
    to: entry.to ?? log?.to,
    evicted: evicted.size > 0 ? Object.fromEntries(evicted) : undefined,
    stopSeconds: (log?.stopSeconds ?? entry.stopSeconds) && { ...log?.stopSeconds, ...entry.stopSeconds },
    surges: surges.size > 0 ? [...surges] : undefined,
    findings: findings.size > 0 ? [...findings.values()].slice(-MOST_FINDINGS) : undefined,
    failure: entry.failure && { ...entry.failure, error: entry.failure.error.slice(0, LONGEST_TEXT) },
  };
}
