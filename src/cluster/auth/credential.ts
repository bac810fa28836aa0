import type { ConnectionArgs } from "../../options/connection.ts";
import type { Clock } from "../../ports.ts";
import type { Endpoint, Identity } from "../http/endpoint.ts";
import type { Secrets } from "../secrets.ts";
import type { Machine } from "../machine.ts";

export interface Credential extends Identity {
  /** Completes "the server did not accept …". */
  source: string;
  /** On the clock. */
  expiresAt?: number;
  fromPlugin?: true;
}

/** A credential as a plugin or an issuer gives it. */
export type Issued = Omit<Credential, "authorization"> & { token?: string };

export interface CredentialSetting {
  args: ConnectionArgs;
  machine: Machine;
  endpoint: Endpoint;
  secrets: Secrets;
  clock: Clock;
  /** Aborted when the connection closes. */
  lifetime: AbortSignal;
}
