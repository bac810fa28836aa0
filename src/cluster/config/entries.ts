import type * as library from "@kubernetes/client-node/dist/config_types.js";
import { resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import type { clusterFields, userFields } from "../../options/kubeconfig.ts";
import { expandHome } from "../../options/normalise.ts";
import type { ArgsOf } from "../../options/table.ts";

type UserFields = ArgsOf<typeof userFields>;

/** Where an entry was written. */
export interface Origin {
  /** For messages. */
  place: string;
  /** Relative paths start here. */
  folder: string;
  /** Missing for a pipe or a mapping, which cannot be read again. */
  file?: string;
}

/** client-node's entries, with the fields that it drops and kubectl does not. */
export interface Cluster extends library.Cluster, Origin {
  disableCompression?: boolean;
  pluginConfig?: unknown;
}

export interface User extends library.User, Origin {
  exec?: UserFields["exec"];
  authProvider?: UserFields["auth-provider"];
  tokenFile?: string;
  impersonateUid?: string;
  impersonateGroups?: string[];
  impersonateExtra?: UserFields["as-user-extra"];
}

export function clusterFrom(name: string, fields: ArgsOf<typeof clusterFields>, origin: Origin): Cluster {
  const extensions: { name?: string; extension?: unknown }[] = fields.extensions ?? [];
  return {
    ...origin,
    name,
    server: fields.server ?? "",
    caFile: pathFrom(origin, fields["certificate-authority"]),
    caData: fields["certificate-authority-data"],
    skipTLSVerify: fields["insecure-skip-tls-verify"] ?? false,
    tlsServerName: fields["tls-server-name"],
    proxyUrl: fields["proxy-url"],
    disableCompression: fields["disable-compression"],
    pluginConfig: extensions.find((one) => one.name === "client.authentication.k8s.io/exec")?.extension,
  };
}

export function userFrom(name: string, fields: UserFields, origin: Origin): User {
  const { token, username, password, exec } = fields;
  return {
    ...origin,
    ...{ name, token, username, password, exec },
    authProvider: fields["auth-provider"],
    certFile: pathFrom(origin, fields["client-certificate"]),
    certData: fields["client-certificate-data"],
    keyFile: pathFrom(origin, fields["client-key"]),
    keyData: fields["client-key-data"],
    tokenFile: pathFrom(origin, fields.tokenFile),
    impersonateUser: fields.as,
    impersonateUid: fields["as-uid"],
    impersonateGroups: fields["as-groups"],
    impersonateExtra: fields["as-user-extra"],
  };
}

const fromOptions: Origin = { place: "the connection options", folder: "." };
export const noCluster = clusterFrom("", {}, fromOptions);
export const noUser = userFrom("", {}, fromOptions);

export function pathFrom({ folder }: Origin, path: string | undefined): string | undefined {
  return path && resolve(folder, expandHome(path));
}

export function problemIn({ place }: Pick<Origin, "place">, problem: string): InputError {
  return new InputError(`${place}: ${problem}`);
}
