import { InputError } from "../core/errors.ts";
import { DUMP_COMMAND, SnapshotReader } from "../core/snapshot/snapshot.ts";
import type { ClusterState } from "../core/snapshot/state.ts";
import { readJson } from "./snapshot-json.ts";
import { STANDARD_INPUT, TextWindow } from "./snapshot-text.ts";
import { readYaml } from "./snapshot-yaml.ts";

/** Up to this length a YAML list's items are parsed together, so that they may share anchors. js-yaml needs 16 times as much memory. */
const FIRST_PIECE = 4 * 2 ** 20;

/** Reads what `slipway snapshot` or `kubectl get` printed, shrinking each object as it comes. */
export async function readSnapshot(path: string, signal?: AbortSignal): Promise<ClusterState> {
  const what = `the snapshot ${STANDARD_INPUT.includes(path) ? "on standard input" : path}`;
  const window = new TextWindow(path, what, signal);
  const reader = new SnapshotReader(what);
  let start = "";
  try {
    while (window.text.length <= FIRST_PIECE && (await window.more()));
    start = window.text;
    await (/^\s*[{[]/.test(start) ? readJson : readYaml)(window, reader);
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
  if (/ is not valid .* line 1\b/.test(message))
    return new InputError(`${message}. It must be text, not compressed, in UTF-8 or with a byte order mark`);
  return undefined;
}
