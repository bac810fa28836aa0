import type { ArgsOf, Table } from "./table.ts";

/** Spelled as in kubernetes.core, with kubectl's spellings as further flags. */
export const connectionOptions = {
  kubeconfig: {
    type: "pathOrMapping",
    env: "K8S_AUTH_KUBECONFIG",
    secret: true,
    description:
      "A kubeconfig's path, or its content as a mapping. Otherwise KUBECONFIG, ~/.kube/config, then the in-cluster account.",
  },
  context: { type: "string", env: "K8S_AUTH_CONTEXT", description: "The kubeconfig context to use." },
  host: {
    type: "string",
    env: "K8S_AUTH_HOST",
    flags: ["host", "server"],
    description: "The API server's URL.",
  },
  api_key: {
    type: "string",
    env: "K8S_AUTH_API_KEY",
    secret: true,
    flags: ["api-key", "token"],
    description: "A bearer token.",
  },
  username: { type: "string", env: "K8S_AUTH_USERNAME", description: "A user for basic authentication." },
  password: { type: "string", env: "K8S_AUTH_PASSWORD", secret: true, description: "That user's password." },
  ca_cert: {
    type: "path",
    aliases: ["ssl_ca_cert"],
    env: "K8S_AUTH_SSL_CA_CERT",
    flags: ["ca-cert", "certificate-authority"],
    description: "The certificate authority's file.",
  },
  client_cert: {
    type: "path",
    aliases: ["cert_file"],
    env: "K8S_AUTH_CERT_FILE",
    flags: ["client-cert", "client-certificate"],
    description: "A client certificate's file.",
  },
  client_key: {
    type: "path",
    aliases: ["key_file"],
    env: "K8S_AUTH_KEY_FILE",
    description: "That certificate's key file.",
  },
  validate_certs: {
    type: "boolean",
    aliases: ["verify_ssl"],
    env: "K8S_AUTH_VERIFY_SSL",
    description:
      "Whether to verify the server's certificate. It is verified unless this or the kubeconfig says no.",
  },
  proxy: { type: "string", env: "K8S_AUTH_PROXY", secret: true, description: "A proxy's URL." },
  no_proxy: {
    type: "string",
    env: "K8S_AUTH_NO_PROXY",
    description: "Hosts, domains and networks that are reached without the proxy, separated by commas.",
  },
  proxy_headers: {
    type: "mapping",
    flags: [],
    secret: true,
    description: "Headers for the proxy.",
    options: {
      proxy_basic_auth: {
        type: "string",
        secret: true,
        description: "user:password for Proxy-Authorization.",
      },
      basic_auth: { type: "string", secret: true, description: "user:password for Authorization." },
      user_agent: { type: "string", description: "The User-Agent." },
    },
  },
  persist_config: {
    type: "boolean",
    flags: [],
    description: "Accepted for kubernetes.core's sake. A kubeconfig is never written to.",
  },
  impersonate_user: {
    type: "string",
    env: "K8S_AUTH_IMPERSONATE_USER",
    flags: ["impersonate-user", "as"],
    description: "A user to act as.",
  },
  impersonate_groups: {
    type: "list",
    env: "K8S_AUTH_IMPERSONATE_GROUPS",
    flags: ["impersonate-groups", "as-group"],
    description: "Groups to act as.",
  },
  connect_timeout: {
    type: "duration",
    description:
      "How long to keep trying a server that has not answered yet: 2 s, or 20 s for the waits. Once it has, it is tried until the step's timeout.",
  },
  chunk_size: {
    type: "integer",
    default: 500,
    minimum: 0,
    description: "Objects in a page of a list; 0 for all.",
  },
} as const satisfies Table;

export type ConnectionArgs = ArgsOf<typeof connectionOptions>;
