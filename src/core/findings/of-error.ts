import { ApiError, Blocked, messageOf } from "../errors.ts";
import { finding, GRANT_IT, type Finding } from "./finding.ts";

/** The outcome of a step that has thrown. */
export function outcomeOfError(error: unknown): { failed: true; msg: string; findings: Finding[] } {
  if (error instanceof Blocked) return { failed: true, msg: error.message, findings: error.findings };
  if (error instanceof ApiError && error.status === 403 && / cannot \w+ /.test(error.message)) {
    const denied = finding("error", "Forbidden", { kind: "Cluster", name: "API" }, error.message, GRANT_IT);
    return { failed: true, msg: "a permission is missing", findings: [denied] };
  }
  return { failed: true, msg: messageOf(error), findings: [] };
}
