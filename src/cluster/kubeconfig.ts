import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { listed } from "../core/text.ts";
import { parseDocuments } from "../files/documents.ts";
import { isMissingFile, readTextFile } from "../files/text.ts";
import type { Mapping } from "../options/table.ts";
import { expandHome, Fields } from "./fields.ts";

type Section = "cluster" | "user" | "context";

/** Kubeconfigs merged by kubectl's rule: the first to define a name, or the current context, wins. */
export class Kubeconfig {
  /** Where it was looked for, for messages. */
  source = "the kubeconfig";
  /** False once a part came from a pipe or a mapping. */
  canBeReread = true;
  found = false;
  currentContext: string | undefined;
  readonly #entries: Record<Section, Map<string, Fields>> = {
    cluster: new Map(),
    user: new Map(),
    context: new Map(),
  };

  add(document: Fields): void {
    this.found = true;
    if ((document.text("kind") ?? "Config") !== "Config") throw document.error("its kind must be Config");
    this.currentContext ??= document.text("current-context");
    for (const section of ["cluster", "user", "context"] as const) {
      const seen = new Set<string>();
      for (const entry of document.children(`${section}s`)) {
        const name = entry.text("name") ?? "";
        if (seen.has(name)) throw document.error(`two ${section}s are named "${name}"`);
        seen.add(name);
        const fields = entry.child(section, `${section} "${name}" in ${document.place}`);
        if (!this.#entries[section].has(name)) this.#entries[section].set(name, fields);
      }
    }
  }

  names(section: Section): string[] {
    return [...this.#entries[section].keys()];
  }

  find(section: Section, name = ""): Fields | undefined {
    return this.#entries[section].get(name);
  }

  missing(section: Section, name: string): InputError {
    const names = this.names(section);
    const hint = didYouMean(name, names) || (names.length > 0 ? `; it has ${listed(names)}` : "");
    return new InputError(`there is no ${section} "${name}" in ${this.source}${hint}`);
  }
}

export async function loadKubeconfig(
  given: string | Mapping | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Kubeconfig> {
  const config = new Kubeconfig();
  if (typeof given === "object") {
    config.canBeReread = false;
    config.add(new Fields(given, config.source));
    return config;
  }
  const paths = pathsOf(given, env);
  config.source = `kubeconfig ${paths.join(delimiter)}`;
  let missing: unknown;
  for (const path of paths) {
    try {
      config.add(await readDocument(path));
      config.canBeReread &&= statSync(path).isFile();
    } catch (error) {
      if (!isMissingFile(error)) throw error;
      missing ??= error;
    }
  }
  if (given && !config.found) throw missing ?? new InputError("kubeconfig names no file");
  return config;
}

function pathsOf(given: string | undefined, env: NodeJS.ProcessEnv): string[] {
  // Content in place of a path stays in one piece, so that no error quotes a part of it.
  if (given && (/[\n{]/.test(given) || existsSync(expandHome(given)))) return [expandHome(given)];
  const list = given || env.KUBECONFIG;
  if (!list) return [join(env.HOME || homedir(), ".kube", "config")];
  return [...new Set(list.split(delimiter).filter(Boolean).map(expandHome))];
}

async function readDocument(path: string): Promise<Fields> {
  const what = `kubeconfig ${path}`;
  const text = await readTextFile(path, "kubeconfig");
  // As in kubectl, only the first document counts.
  const [document] = await parseDocuments(text, what, { lastKeyWins: true });
  return new Fields(document, what, dirname(path));
}
