import { InputError } from "../core/errors.ts";
import { DUMP_COMMAND, SnapshotReader } from "../core/snapshot/snapshot.ts";
import type { ClusterState } from "../core/snapshot/state.ts";
import { parseDocuments } from "./documents.ts";
import { readJson } from "./snapshot-json.ts";
import { STANDARD_INPUT, TextWindow } from "./snapshot-text.ts";
import { readYaml } from "./snapshot-yaml.ts";

/** YAML up to this length is parsed whole, so that any style will do. js-yaml needs 16 times a text's size in memory. */
const SMALL = 4 * 2 ** 20;

/** Reads what `slipway snapshot` or `kubectl get` printed, shrinking each object as it comes. */
export async function readSnapshot(path: string, signal?: AbortSignal): Promise<ClusterState> {
  const what = `the snapshot ${STANDARD_INPUT.includes(path) ? "on standard input" : path}`;
  const window = new TextWindow(path, what, signal);
  let start = "";
  try {
    while (window.text.length <= SMALL && (await window.more()));
    start = window.text;
    const whole = window.text.length <= SMALL ? window.text : undefined;
    const isJson = /^\s*[{[]/.test(window.text);
    // YAML Lists that were appended with no --- between them are not one document, so they must be cut apart.
    const isAppended = start.split(/^items:/m).length > 2 && !/^---/m.test(start);
    if (whole !== undefined && !isJson && !isAppended)
      return stateOf(await parseDocuments(whole, what), what);

    const reader = new SnapshotReader(what);
    try {
      await (isJson ? readJson : readYaml)(window, reader);
    } catch (error) {
      if (whole === undefined || !(error instanceof InputError)) throw error;
      // It may be YAML in flow style, or JSON documents between ---.
      return stateOf(await parseDocuments(whole, what).catch(() => Promise.reject(error)), what);
    }
    return reader.finish();
  } catch (error) {
    throw (error instanceof InputError && knownMistake(start, error, what)) || error;
  } finally {
    await window.close();
  }
}

/** For a file that could not be read: what it really is, where that says more than the parser's complaint. */
function knownMistake(text: string, { message }: Error, what: string): InputError | undefined {
  const remedy = `make it with slipway snapshot, or ${DUMP_COMMAND}`;
  if (/^==== START logs for container /m.test(text))
    return new InputError(
      `${what} is the output of kubectl cluster-info dump, which has no PodDisruptionBudgets, StatefulSets or volumes: ${remedy}`,
    );
  if (message.includes("duplicated mapping key") && text.split(/^kind:/m).length > 2)
    return new InputError(
      `${what} holds several YAML outputs, one appended to another: put a line with --- between them, or ${remedy}`,
    );
  return undefined;
}

function stateOf(documents: unknown[], what: string): ClusterState {
  const reader = new SnapshotReader(what);
  for (const document of documents) reader.document(document);
  return reader.finish();
}
