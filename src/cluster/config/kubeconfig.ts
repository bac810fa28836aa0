import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { InputError } from "../../core/errors.ts";
import { parseDocuments } from "../../files/documents.ts";
import { isMissingFile, readTextFile } from "../../files/text.ts";
import { expandHome } from "../../options/normalise.ts";
import type { Mapping } from "../../options/table.ts";
import { clusterFrom, problemIn, userFrom, type Origin } from "./entries.ts";
import { fieldsOf } from "./fields.ts";

export interface Loaded {
  config: KubeConfig;
  /** Where it was looked for, for messages. */
  source: string;
  found: boolean;
  /** False once a part came from a pipe or a mapping. */
  canBeReread: boolean;
}

export async function loadKubeconfig(
  given: string | Mapping | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Loaded> {
  const config = new KubeConfig();
  if (typeof given === "object") {
    merge(config, given, { place: "the kubeconfig", folder: "." });
    return { config, source: "the kubeconfig", found: true, canBeReread: false };
  }
  const paths = pathsOf(given, env);
  const loaded = { config, source: `kubeconfig ${paths.join(delimiter)}`, found: false, canBeReread: true };
  let missing: unknown;
  for (const path of paths) {
    try {
      const document = await readKubeconfig(path);
      const file = statSync(path).isFile() ? path : undefined;
      merge(config, document, { place: `kubeconfig ${path}`, folder: dirname(path), file });
      loaded.found = true;
      loaded.canBeReread &&= file !== undefined;
    } catch (error) {
      if (!isMissingFile(error)) throw error;
      missing ??= error;
    }
  }
  if (given && !loaded.found) throw missing ?? new InputError("kubeconfig names no file");
  return loaded;
}

/** As in kubectl, only the first document counts. */
export async function readKubeconfig(path: string): Promise<unknown> {
  const text = await readTextFile(path, "kubeconfig");
  return (await parseDocuments(text, `kubeconfig ${path}`, { lastKeyWins: true }))[0];
}

/** kubectl's rule: the first file to define a name, or the current context, wins. */
function merge(config: KubeConfig, document: unknown, origin: Origin): void {
  const {
    kind = "Config",
    clusters,
    users,
    contexts,
    ...rest
  } = fieldsOf("kubeconfig", document, origin.place);
  if (kind !== "Config") throw problemIn(origin, "its kind must be Config");
  function fresh<T extends { name?: string }>(
    section: string,
    entries: T[] = [],
    known: { name: string }[],
  ): [string, T, Origin][] {
    const names = entries.map(({ name = "" }) => name);
    const twice = names.find((name, i) => names.indexOf(name) !== i);
    if (twice !== undefined) throw problemIn(origin, `two ${section}s are named "${twice}"`);
    return names.flatMap((name, i) =>
      known.some((other) => other.name === name)
        ? []
        : [[name, entries[i]!, { ...origin, place: `${section} "${name}" in ${origin.place}` }]],
    );
  }
  for (const [name, { cluster = {} }, at] of fresh("cluster", clusters, config.clusters))
    config.addCluster(clusterFrom(name, cluster, at));
  for (const [name, { user = {} }, at] of fresh("user", users, config.users))
    config.addUser(userFrom(name, user, at));
  for (const [name, { context }] of fresh("context", contexts, config.contexts))
    config.addContext({ name, cluster: "", user: "", ...context });
  config.setCurrentContext(config.getCurrentContext() || (rest["current-context"] ?? ""));
}

function pathsOf(given: string | undefined, env: NodeJS.ProcessEnv): string[] {
  // Content in place of a path stays in one piece, so that no error quotes a part of it.
  if (given && (/[\n{]/.test(given) || existsSync(expandHome(given)))) return [expandHome(given)];
  const list = given || env.KUBECONFIG;
  if (!list) return [join(env.HOME || homedir(), ".kube", "config")];
  return [...new Set(list.split(delimiter).filter(Boolean).map(expandHome))];
}
