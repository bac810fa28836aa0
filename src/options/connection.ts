import type { ArgsOf, Table } from "./table.ts";

/** Spelled as in kubernetes.core, with kubectl's spellings as further flags. */
export const connectionOptions = {
  kubeconfig: {
    type: "pathOrMapping",
    env: "K8S_AUTH_KUBECONFIG",
    secret: true,
    description:
      "The path of a kubeconfig, or its content as a mapping. Without it, slipway tries KUBECONFIG, then ~/.kube/config, then the pod's service account.",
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
  password: {
    type: "string",
    env: "K8S_AUTH_PASSWORD",
    secret: true,
    description: "The password for basic authentication.",
  },
  ca_cert: {
    type: "path",
    aliases: ["ssl_ca_cert"],
    env: "K8S_AUTH_SSL_CA_CERT",
    flags: ["ca-cert", "certificate-authority"],
    description: "The file with the certificate authority that signed the API server's certificate.",
  },
  client_cert: {
    type: "path",
    aliases: ["cert_file"],
    env: "K8S_AUTH_CERT_FILE",
    flags: ["client-cert", "client-certificate"],
    description: "The file with a client certificate.",
  },
  client_key: {
    type: "path",
    aliases: ["key_file"],
    env: "K8S_AUTH_KEY_FILE",
    description: "The file with the key of the client certificate.",
  },
  validate_certs: {
    type: "boolean",
    aliases: ["verify_ssl"],
    env: "K8S_AUTH_VERIFY_SSL",
    description:
      "Whether to verify the server's certificate. It is verified unless this or the kubeconfig says no.",
  },
  proxy: {
    type: "string",
    env: "K8S_AUTH_PROXY",
    secret: true,
    description: "The URL of an HTTP, HTTPS or SOCKS5 proxy.",
  },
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
    description:
      "Whether a refreshed OIDC token is saved in the kubeconfig's file, as kubectl does. It is saved unless this is false. Nothing else is ever written there.",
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
      "How long to keep trying a server that has never answered. The default is 2 s, or 20 s for the commands that wait. After its first answer, a server is tried until the step's timeout.",
  },
  request_timeout: {
    type: "duration",
    description:
      "How long one request may take before it is given up and sent again. Without it, or with 0, a request is given up after 15 s of silence.",
  },
  chunk_size: {
    type: "integer",
    default: 500,
    minimum: 0,
    description: "How many objects to ask for in one request. 0 asks for all at once.",
  },
} as const satisfies Table;

export type ConnectionArgs = ArgsOf<typeof connectionOptions>;
