import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../core/errors.ts";
import { didYouMean } from "../../core/nearest.ts";
import { listed } from "../../core/text.ts";
import type { ConnectionArgs } from "../../options/connection.ts";
import type { Machine } from "../machine.ts";
import { clusterFrom, noCluster, noUser, userFrom, type Cluster, type User } from "./entries.ts";
import { loadKubeconfig, type Loaded } from "./kubeconfig.ts";

/** The cluster and the user that were chosen. The arguments go on top of them. */
export interface Profile {
  cluster: Cluster;
  user: User;
  context?: string;
  /** The context came from files, so it can be looked up again for newer credentials. */
  canBeReread?: boolean;
}

export function bringsCredentials(args: ConnectionArgs): boolean {
  return Boolean(args.api_key || args.username || (args.client_cert && args.client_key));
}

export async function chooseProfile(args: ConnectionArgs, machine: Machine): Promise<Profile> {
  if (args.host && bringsCredentials(args) && !args.kubeconfig && !args.context) {
    return { cluster: await knownCluster(args.host, machine), user: noUser };
  }
  const loaded = await loadKubeconfig(args.kubeconfig, machine.env);
  const name = args.context || loaded.config.getCurrentContext();
  if (name) return profileOf(loaded, name, args);
  if (args.host) return { cluster: noCluster, user: noUser };
  const account = args.kubeconfig ? undefined : inClusterAccount(machine);
  if (account) return account;
  throw new InputError(`no cluster to connect to: ${whyNoContext(loaded)}`);
}

function profileOf(loaded: Loaded, name: string, args: ConnectionArgs): Profile {
  const { config, source } = loaded;
  if (!loaded.found) throw new InputError(`no context "${name}": ${whyNoContext(loaded)}`);
  const context = config.getContextObject(name);
  if (!context) throw missing(loaded, "context", name);
  const cluster = config.getCluster(context.cluster) as Cluster | null;
  if (!cluster && !args.host) {
    if (context.cluster) throw missing(loaded, "cluster", context.cluster);
    throw new InputError(`context "${name}" in ${source}: it names no cluster`);
  }
  const user = config.getUser(context.user) as User | null;
  const needsUser = !bringsCredentials(args) && !(args.host ?? cluster?.server)?.startsWith("http:");
  if (context.user && !user && needsUser) throw missing(loaded, "user", context.user);
  return {
    cluster: cluster ?? noCluster,
    user: user ?? noUser,
    context: name,
    canBeReread: loaded.canBeReread,
  };
}

export function isServerOf({ server }: Cluster, host: string): boolean {
  return server.replace(/\/+$/, "") === host.replace(/\/+$/, "");
}

/** A host with its own credentials needs no kubeconfig, but one that is there may know how to trust it. */
async function knownCluster(host: string, { env }: Machine): Promise<Cluster> {
  try {
    const { config } = await loadKubeconfig(undefined, env);
    const clusters = [config.getCurrentCluster() ?? noCluster, ...config.getClusters()] as Cluster[];
    return clusters.find((cluster) => isServerOf(cluster, host)) ?? noCluster;
  } catch (error) {
    if (error instanceof InputError) return noCluster;
    throw error;
  }
}

/** client-node's own would speak plain http to the ports 80, 8080 and 8001. */
function inClusterAccount({ env, accountFolder }: Machine): Profile | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(accountFolder, "token"))) return undefined;
  const origin = { place: "the in-cluster account", folder: accountFolder };
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  return {
    cluster: clusterFrom("", { server, "certificate-authority": "ca.crt" }, origin),
    user: userFrom("", { tokenFile: "token" }, origin),
  };
}

function missing(
  { config, source }: Loaded,
  section: "cluster" | "user" | "context",
  name: string,
): InputError {
  const names = config[`${section}s`].map((entry) => entry.name);
  const hint = didYouMean(name, names) || (names.length > 0 ? `; it has ${listed(names)}` : "");
  return new InputError(`there is no ${section} "${name}" in ${source}${hint}`);
}

function whyNoContext({ config, source, found }: Loaded): string {
  if (!found) return `${source} does not exist; set kubeconfig or KUBECONFIG, or host and api_key`;
  const names = config.getContexts().map(({ name }) => name);
  if (names.length === 0) return `${source} has no contexts`;
  return `${source} has no current-context; set context to one of ${listed(names)}`;
}
