import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import type { Mapping } from "../options/table.ts";
import { Fields } from "./fields.ts";
import { loadKubeconfig, type Kubeconfig } from "./kubeconfig.ts";

/** What the process finds around it. */
export interface Surroundings {
  env: NodeJS.ProcessEnv;
  /** Where a pod's service account is mounted. */
  accountFolder: string;
}

export const ownSurroundings: Surroundings = {
  env: process.env,
  accountFolder: "/var/run/secrets/kubernetes.io/serviceaccount",
};

/** The cluster and the user that were chosen, in a kubeconfig's words. The arguments go on top of them. */
export interface Profile {
  cluster: Fields;
  user: Fields;
  /** The context to look up again for newer credentials, where it came from files. */
  rereadableContext?: string;
}

const nothing = new Fields({}, "the connection options");

export function bringsCredentials(args: ConnectionArgs): boolean {
  return Boolean(args.api_key || args.username || (args.client_cert && args.client_key));
}

export async function chooseProfile(args: ConnectionArgs, around: Surroundings): Promise<Profile> {
  if (args.host && bringsCredentials(args) && !args.kubeconfig && !args.context) {
    return { cluster: await knownCluster(args.host, around), user: nothing };
  }
  const config = await loadKubeconfig(args.kubeconfig, around.env);
  const name = args.context || config.currentContext;
  if (name) return profileOf(config, name, args);
  if (args.host) return { cluster: nothing, user: nothing };
  const account = args.kubeconfig ? undefined : inClusterAccount(around);
  if (account) return account;
  throw new InputError(`no cluster to connect to: ${whyNoContext(config)}`);
}

function profileOf(config: Kubeconfig, name: string, args: ConnectionArgs): Profile {
  if (!config.found) throw new InputError(`no context "${name}": ${whyNoContext(config)}`);
  const context = config.find("context", name);
  if (!context) throw config.missing("context", name);
  const [clusterName, userName] = [context.text("cluster"), context.text("user")];
  const cluster = config.find("cluster", clusterName);
  if (!cluster && !args.host) {
    throw clusterName ? config.missing("cluster", clusterName) : context.error("it names no cluster");
  }
  const user = config.find("user", userName);
  const needsUser = !bringsCredentials(args) && !(args.host ?? cluster?.text("server"))?.startsWith("http:");
  if (userName && !user && needsUser) throw config.missing("user", userName);
  return {
    cluster: cluster ?? nothing,
    user: user ?? nothing,
    rereadableContext: config.canBeReread ? name : undefined,
  };
}

export function isServerOf(cluster: Fields, host: string): boolean {
  const bare = (url = ""): string => url.replace(/\/+$/, "");
  return bare(cluster.text("server")) === bare(host);
}

/** A host with its own credentials needs no kubeconfig, but one that is there may know how to trust it. */
async function knownCluster(host: string, { env }: Surroundings): Promise<Fields> {
  try {
    const config = await loadKubeconfig(undefined, env);
    const current = config.find("context", config.currentContext)?.text("cluster");
    const clusters = [current, ...config.names("cluster")].map((name) => config.find("cluster", name));
    return clusters.find((cluster) => cluster && isServerOf(cluster, host)) ?? nothing;
  } catch (error) {
    if (error instanceof InputError) return nothing;
    throw error;
  }
}

function inClusterAccount({ env, accountFolder }: Surroundings): Profile | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(accountFolder, "token"))) return undefined;
  const fields = (values: Mapping): Fields =>
    new Fields(values, "the in-cluster account", resolve(accountFolder));
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  return {
    cluster: fields({ server, "certificate-authority": "ca.crt" }),
    user: fields({ tokenFile: "token" }),
  };
}

function whyNoContext(config: Kubeconfig): string {
  if (!config.found)
    return `${config.source} does not exist; set kubeconfig or KUBECONFIG, or host and api_key`;
  const names = config.names("context");
  if (names.length === 0) return `${config.source} has no contexts`;
  return `${config.source} has no current-context; set context to one of ${listed(names)}`;
}
