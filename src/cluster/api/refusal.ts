import { ApiError } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";
import { parseJson } from "../../core/text.ts";
import type { Secrets } from "../secrets.ts";

/** A reply other than a success. */
export class Refusal extends ApiError {
  /** Whether the API server itself explained it, and not something in front of it. */
  readonly explained: boolean;

  constructor(status: number, text: string, secrets: Secrets) {
    const body = parseJson(text);
    const explained = isMapping(body) && (body.kind === "Status" || typeof body.reason === "string");
    const { message, details } = (explained ? body : {}) as {
      message?: string;
      details?: Pick<ApiError, "causes">;
    };
    const excerpt = explained ? "" : excerptOf(secrets.hideIn(text));
    super(status, message || `HTTP ${status}${excerpt && `: ${excerpt}`}`, details?.causes ?? []);
    this.explained = explained;
  }

  /** Whether a budget, a webhook or the like has decided, whatever the status code suggests. */
  get isVerdict(): boolean {
    return (
      this.causes.some(({ reason = "" }) =>
        /^(DisruptionBudget|NamespaceTerminating|ResourceVersionTooLarge)$/.test(reason),
      ) ||
      /more than one PodDisruptionBudget|admission webhook .* denied|ValidatingAdmissionPolicy .* denied/s.test(
        this.message,
      )
    );
  }

  get isWebhookDown(): boolean {
    return this.message.includes("failed calling webhook");
  }

  /** Throttling, or trouble in the server or on the way to it. */
  get mayPass(): boolean {
    return [408, 429].includes(this.status) || (this.status >= 500 && ![501, 505].includes(this.status));
  }
}

function excerptOf(page: string): string {
  return page
    .slice(0, 5000)
    .replace(/<[^>]*>/g, " ")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 200);
}
