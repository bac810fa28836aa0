import type { Table } from "./table.ts";

const text = { type: "string", description: "" } as const;
const flag = { type: "boolean", description: "" } as const;
const texts = { type: "list", description: "" } as const;
const mapping = <const T extends Table>(options: T) =>
  ({ type: "mapping", description: "", options }) as const;
const mappings = <const T extends Table>(options: T) =>
  ({ type: "mappings", description: "", options }) as const;

export const clusterFields = {
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": flag,
  "tls-server-name": text,
  "proxy-url": text,
  "disable-compression": flag,
  extensions: mappings({ name: text }),
} as const;

export const userFields = {
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": { type: "mapping", description: "" },
  "auth-provider": mapping({
    name: text,
    config: mapping({
      "id-token": text,
      "refresh-token": text,
      "client-id": text,
      "client-secret": text,
      "idp-issuer-url": text,
      "idp-certificate-authority": text,
      "idp-certificate-authority-data": text,
    }),
  }),
  exec: mapping({
    apiVersion: text,
    command: text,
    args: texts,
    env: mappings({ name: text, value: text }),
    installHint: text,
    interactiveMode: text,
    provideClusterInfo: flag,
  }),
} as const;

/** The fields that slipway reads of what other programs write. They may have more. */
export const formats = {
  kubeconfig: {
    kind: text,
    "current-context": text,
    clusters: mappings({ name: text, cluster: mapping(clusterFields) }),
    users: mappings({ name: text, user: mapping(userFields) }),
    contexts: mappings({ name: text, context: mapping({ cluster: text, user: text }) }),
  },
  execStatus: { token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text },
} as const;
