import { JSONParser } from "@streamparser/json";
import { InputError } from "../core/errors.ts";
import { isMapping } from "../core/kube/objects.ts";
import type { SnapshotReader } from "../core/snapshot/snapshot.ts";
import type { TextWindow } from "./snapshot-text.ts";

/** Reads one or more JSON documents, and a list's items one at a time. */
export async function readJson(window: TextWindow, reader: SnapshotReader): Promise<void> {
  const parser = new JSONParser({ separator: "", paths: ["$", "$.*", "$.items.*"] });
  // Offsets are in bytes: of the last token, of the end of the last value, and of the window.
  let [token, valueEnd, start] = [0, 0, 0];
  parser.onToken = ({ offset }) => (token = offset);
  parser.onValue = ({ value, parent, stack }) => {
    valueEnd = token;
    if (stack.length === 0) reader.document(value);
    else if (Array.isArray(parent)) {
      const list = stack[1]?.value;
      reader.item(parent.pop(), isMapping(list) ? list : { kind: "List" });
    }
  };

  let [bytes, length] = [Buffer.alloc(0), 0];
  let fault = "there is a fault at or after";
  try {
    do {
      window.take(length);
      start += bytes.length;
      [bytes, length] = [Buffer.from(window.text), window.text.length];
      parser.write(bytes);
      window.checkPiece(start + bytes.length - valueEnd);
    } while (await window.more());
    fault = "it is cut short after";
    parser.end();
  } catch (error) {
    if (error instanceof InputError || window.signal?.aborted) throw error;
    // The parser's own message would quote the file.
    window.take(bytes.toString("utf8", 0, Math.max(0, token - start)).length);
    throw new InputError(`${window.what} is not valid JSON: ${fault} line ${window.line}`);
  }
}
