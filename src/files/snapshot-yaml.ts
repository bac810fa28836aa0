import { isMapping } from "../core/kube/objects.ts";
import type { SnapshotReader } from "../core/snapshot/snapshot.ts";
import { parseDocuments } from "./documents.ts";
import type { TextWindow } from "./snapshot-text.ts";

const DOCUMENT_OR_LIST = /(?<=\n)---(?=\s)|^items:[ \t]*\r?\n(?:[ \t]*(?:#.*)?\r?\n)*(?=( *)-\s)/m;
/** The first line that is neither an item, nor within one, nor a comment. */
const END_OF_LIST = /\n(?=[^\s#-]|---)/;

/** Reads block-style YAML of any length, by cutting it between documents and between a list's items. */
export async function readYaml(window: TextWindow, reader: SnapshotReader): Promise<void> {
  const parse = async (length: number): Promise<unknown[]> => {
    const firstLine = window.line;
    const documents = await parseDocuments(window.take(length), window.what, { firstLine });
    // The parser's strings are slices, each of which would keep its whole piece of the file alive.
    return JSON.parse(JSON.stringify(documents)) as unknown[];
  };
  const readItems = async (indent: string, head: Record<string, unknown>): Promise<void> => {
    for (let isLast = false; !isLast;) {
      let end = window.text.search(END_OF_LIST) + 1;
      isLast = end > 0;
      end ||= window.text.lastIndexOf(`\n${indent}- `) + 1;
      if (!isLast && end === 0) {
        if (await window.more()) continue;
        [isLast, end] = [true, window.text.length];
      }
      for (const item of (await parse(end)).flat()) reader.item(item, head);
    }
  };

  let head: Record<string, unknown> | undefined;
  for (;;) {
    const match = DOCUMENT_OR_LIST.exec(window.text);
    if (!match && (await window.more())) continue;
    const documents = await parse(match?.index ?? window.text.length);
    const indent = match?.[1];
    const fields = documents.find(isMapping) ?? {};
    if (head || indent !== undefined)
      for (const stray of documents) if (stray !== fields) reader.document(stray);
    if (match && indent !== undefined) {
      head = { ...(head ? endAppended(head, fields, reader) : fields), items: [] };
      window.take(match[0].length);
      await readItems(indent, head);
      // What follows a list may at once be the next document.
      window.text = `\n${window.text}`;
      window.line--;
      continue;
    }
    if (head) reader.document(Object.assign(head, fields));
    else for (const document of documents) reader.document(document);
    head = undefined;
    if (!match) return;
  }
}

/** Ends a list that the next follows with no ---. Of the fields between them, those that it has are the next one's. */
function endAppended(
  list: Record<string, unknown>,
  between: Record<string, unknown>,
  reader: SnapshotReader,
): Record<string, unknown> {
  reader.document({ ...between, ...list });
  return Object.fromEntries(Object.entries(between).filter(([key]) => key in list));
}
