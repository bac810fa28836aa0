import { InputError } from "../core/errors.ts";
import { SnapshotReader } from "../core/snapshot/snapshot.ts";
import type { ClusterState } from "../core/snapshot/state.ts";
import { parseDocuments } from "./documents.ts";
import { readJson } from "./snapshot-json.ts";
import { TextWindow } from "./snapshot-text.ts";
import { readYaml } from "./snapshot-yaml.ts";

/** YAML up to this length is parsed whole, so that any style will do, and aliases between items. */
const SMALL = 4 * 2 ** 20;

/** Reads what `slipway snapshot` or `kubectl get` printed, shrinking each object as it comes. */
export async function readSnapshot(path: string, signal?: AbortSignal): Promise<ClusterState> {
  const what = `the snapshot ${path}`;
  const window = new TextWindow(path, what, signal);
  try {
    while (window.text.length <= SMALL && (await window.more()));
    const whole = window.text.length <= SMALL ? window.text : undefined;
    const isJson = /^\s*[{[]/.test(window.text);
    if (whole !== undefined && !isJson) return stateOf(await parseDocuments(whole, what), what);

    const reader = new SnapshotReader(what);
    try {
      await (isJson ? readJson : readYaml)(window, reader);
    } catch (error) {
      if (whole === undefined || !(error instanceof InputError)) throw error;
      // It may be YAML in flow style, or JSON documents between ---.
      return stateOf(await parseDocuments(whole, what).catch(() => Promise.reject(error)), what);
    }
    return reader.finish();
  } finally {
    await window.close();
  }
}

function stateOf(documents: unknown[], what: string): ClusterState {
  const reader = new SnapshotReader(what);
  for (const document of documents) reader.document(document);
  return reader.finish();
}
