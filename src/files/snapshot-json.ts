import { InputError } from "../core/errors.ts";
import type { TextWindow } from "./snapshot-text.ts";

/** Takes a file's objects as they are read. */
export interface Sink {
  /** An item of a list. `head` is as much of the list's other fields as has been read. */
  item(item: unknown, head: Record<string, unknown>): void;
  /** A whole document, without the items that were already given. */
  document(document: unknown): void;
}

const [QUOTE, BACKSLASH, COMMA, SPACE] = [...'"\\, '].map((character) => character.charCodeAt(0)) as [
  number,
  number,
  number,
  number,
];
/** With this bit set, [ and ] read as { and }. */
const CURLY = 0x20;
const [OPEN, CLOSE] = [0x7b, 0x7d];

/** Where the value that starts here ends, or -1 if not within the text. JSON.parse checks what lies between. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code <= SPACE) continue;
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++)
        if (text.charCodeAt(at) === BACKSLASH) at++;
      if (depth === 0) return at < text.length ? at + 1 : -1;
    } else if ((code | CURLY) === OPEN) depth++;
    else if ((code | CURLY) === CLOSE) {
      if (--depth <= 0) return depth === 0 ? at + 1 : at;
    } else if (code === COMMA && depth === 0) return at;
  }
  return -1;
}

/** Reads one or more JSON documents, and a list's items one at a time. */
export async function readJson(window: TextWindow, sink: Sink): Promise<void> {
  let at = 0;
  const more = (): Promise<boolean> => {
    window.take(at);
    at = 0;
    return window.more();
  };
  const refuse = (fault: string): never => {
    window.take(at);
    throw new InputError(`${window.what} is not valid JSON: ${fault} line ${window.line}`);
  };
  /** The next character that is not white space, or "" at the end. */
  const peek = async (): Promise<string> => {
    do {
      while (at < window.text.length && window.text.charCodeAt(at) <= SPACE) at++;
    } while (at === window.text.length && (await more()));
    return window.text.charAt(at);
  };
  const expect = async (...characters: string[]): Promise<string> => {
    const next = await peek();
    if (!characters.includes(next))
      refuse(next ? `${characters.join(" or ")} should be on` : "it is cut short at");
    at++;
    return next;
  };
  const value = async (): Promise<unknown> => {
    await peek();
    let end: number;
    while ((end = endOfValue(window.text, at)) < 0) if (!(await more())) refuse("it is cut short after");
    try {
      const parsed: unknown = JSON.parse(window.text.slice(at, end));
      at = end;
      return parsed;
    } catch {
      return refuse("there is a fault in the value that starts on");
    }
  };
  const each = async (close: string, read: () => Promise<void>): Promise<void> => {
    at++;
    if ((await peek()) === close) at++;
    else
      do await read();
      while ((await expect(",", close)) === ",");
  };
  const items = (head: Record<string, unknown>): Promise<void> =>
    each("]", async () => sink.item(await value(), head));

  for (let next = await peek(); next !== ""; next = await peek()) {
    const head = Object.create(null) as Record<string, unknown>;
    if (next === "[") await items(Object.assign(head, { kind: "List", items: [] }));
    else if (next !== "{") await expect("{");
    else
      await each("}", async () => {
        const key = String(await value());
        await expect(":");
        if (key === "items" && (await peek()) === "[") await items(Object.assign(head, { items: [] }));
        else head[key] = await value();
      });
    sink.document(head);
  }
}
