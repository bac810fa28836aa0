import * as library from "@kubernetes/client-node/dist/config_types.js";
import { resolve } from "node:path";
import { InputError } from "../../core/errors.ts";
import { expandHome } from "../../options/normalise.ts";
import { shaped, type Shaped } from "./shape.ts";

const clusterShape = {
  server: "text",
  "certificate-authority": "text",
  "certificate-authority-data": "text",
  "insecure-skip-tls-verify": "flag",
  "tls-server-name": "text",
  "proxy-url": "text",
  "disable-compression": "flag",
  extensions: [{ name: "text", extension: "any" }],
} as const;

const userShape = {
  token: "text",
  tokenFile: "text",
  username: "text",
  password: "text",
  "client-certificate": "text",
  "client-certificate-data": "text",
  "client-key": "text",
  "client-key-data": "text",
  as: "text",
  "as-uid": "text",
  "as-groups": ["text"],
  "as-user-extra": { "*": ["text"] },
  "auth-provider": { name: "text", config: { "*": "text" } },
  exec: {
    apiVersion: "text",
    command: "text",
    args: ["text"],
    env: [{ name: "text", value: "text" }],
    installHint: "text",
    interactiveMode: "text",
    provideClusterInfo: "flag",
  },
} as const;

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
  exec?: Shaped<typeof userShape.exec>;
  authProvider?: Shaped<(typeof userShape)["auth-provider"]>;
  tokenFile?: string;
  impersonateUid?: string;
  impersonateGroups?: string[];
  impersonateExtra?: Record<string, string[] | undefined>;
}

export function clusterFrom(name: string, given: unknown, origin: Origin): Cluster {
  const fields = shaped(given, clusterShape, origin.place);
  // client-node wants a name and a server in every entry. Only the chosen one needs a server.
  const entry = library.newClusters([{ name: "-", cluster: { ...fields, server: "-" } }])[0]!;
  return {
    ...entry,
    ...origin,
    name,
    server: fields.server ?? "",
    caFile: pathFrom(origin, entry.caFile),
    disableCompression: fields["disable-compression"],
    pluginConfig: fields.extensions?.find((one) => one.name === "client.authentication.k8s.io/exec")
      ?.extension,
  };
}

export function userFrom(name: string, given: unknown, origin: Origin): User {
  const fields = shaped(given, userShape, origin.place);
  const entry = library.newUsers([{ name: "-", user: fields }])[0]!;
  return {
    ...entry,
    ...origin,
    name,
    certFile: pathFrom(origin, entry.certFile),
    keyFile: pathFrom(origin, entry.keyFile),
    tokenFile: pathFrom(origin, fields.tokenFile),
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
