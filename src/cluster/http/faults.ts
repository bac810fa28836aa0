import { messageOf } from "../../core/errors.ts";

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
