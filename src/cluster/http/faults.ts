import { ApiError, messageOf } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";
import { parseJson } from "../../core/text.ts";
import type { Secrets } from "../secrets.ts";

/** Something on the way to an answer that may pass. */
export class Fault extends Error {
  /** A wrong setting is the likely cause, so a server that has never answered is not tried again. */
  readonly lasting: boolean;

  constructor(message: string, { lasting = false } = {}) {
    super(message);
    this.lasting = lasting;
  }
}

const networkCauses: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was reset",
  EPIPE: "the connection was reset",
  ETIMEDOUT: "the connection timed out",
  EHOSTUNREACH: "no route to host",
  ENETUNREACH: "the network is unreachable",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the host's name could not be looked up",
  ERR_STREAM_PREMATURE_CLOSE: "the reply was cut short",
};

export function faultOf(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const { code = "", reason, cause } = error as NodeJS.ErrnoException & { reason?: string };
  if (code === "ERR_HTTP2_STREAM_CANCEL" && cause) return faultOf(cause);
  const lasting = (message: string): Fault => new Fault(message, { lasting: true });
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return lasting(
      `its TLS certificate is for another name (${reason}); set tls-server-name in the kubeconfig`,
    );
  }
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) return lasting("it does not speak TLS");
  if (/^ERR_(SSL|TLS)_/.test(code)) return lasting(`TLS failed: ${reason ?? messageOf(error)}`);
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/.test(code)) return lasting(`TLS failed: ${messageOf(error)}`);
  if (/CERT|SIGNATURE|INVALID_(CA|PURPOSE)/.test(code)) {
    return lasting(
      `its TLS certificate is not trusted (${messageOf(error)}); set ca_cert (--ca-cert) to its authority`,
    );
  }
  return new Fault(networkCauses[code] ?? (messageOf(error) || code));
}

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
