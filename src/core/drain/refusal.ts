import type { ApiError } from "../errors.ts";

/** What the API server meant by turning an eviction down. */
export type RefusalKind = "budget" | "overlap" | "denied" | "namespaceEnding" | "replaced" | "forbidden";

export interface Refusal {
  kind: RefusalKind;
  /** The server's own words. */
  message: string;
}

function kindOf({ status, message, causes }: ApiError): RefusalKind {
  const causedBy = (reason: string): boolean => causes.some((cause) => cause.reason === reason);
  // A webhook chooses its own status, so its 404 must not be taken for a pod that has gone.
  if (/admission webhook|failed calling webhook|ValidatingAdmissionPolicy/.test(message)) return "denied";
  if (causedBy("NamespaceTerminating")) return "namespaceEnding";
  if (message.includes("more than one PodDisruptionBudget")) return "overlap";
  if (causedBy("DisruptionBudget") || /poddisruptionbudget/i.test(message)) return "budget";
  if (status === 404 || status === 409) return "replaced";
  return status === 403 && / cannot (create|delete) resource /.test(message) ? "forbidden" : "denied";
}

export function refusalOf(error: ApiError): Refusal {
  const cause = error.causes.find(({ reason }) => reason === "DisruptionBudget")?.message;
  return { kind: kindOf(error), message: cause ?? error.message };
}
