import { createReadStream, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { InputError, messageOf } from "../core/errors.ts";
import { readTextFile } from "./text.ts";

/** kubectl's JSON for 5,000 nodes and 150,000 pods comes to a few GiB. */
export const SIZE_LIMIT = 8 * 2 ** 30;
/** etcd stores no object over 1.5 MiB, which leaves ample room for indentation. */
export const OBJECT_LIMIT = 16 * 2 ** 20;
const CHUNK = 2 ** 20;

/** A file as text, a piece at a time: a large cluster's dump is longer than the longest string. */
export class TextWindow {
  /** What has been read and not yet dropped. */
  text = "";
  /** The line of the file on which `text` starts. */
  line = 1;
  readonly #pieces: AsyncGenerator<string>;

  /** `what` names the file in errors. */
  constructor(
    path: string,
    readonly what: string,
    signal?: AbortSignal,
  ) {
    this.#pieces = decoded(chunksOf(path, what, signal), what);
  }

  /** Appends to `text`. False at the end of the file. */
  async more(): Promise<boolean> {
    if (this.text.length > OBJECT_LIMIT)
      throw new InputError(
        `${this.what} has over ${OBJECT_LIMIT / 2 ** 20} MiB in one piece from line ${this.line}, which is too large for a Kubernetes object`,
      );
    const next = await this.#pieces.next();
    if (!next.done) this.text += next.value;
    return !next.done;
  }

  /** Drops this many characters, and gives them. */
  take(length: number): string {
    const taken = this.text.slice(0, length);
    this.text = this.text.slice(length);
    for (let at = taken.indexOf("\n"); at >= 0; at = taken.indexOf("\n", at + 1)) this.line++;
    return taken;
  }

  async close(): Promise<void> {
    await this.#pieces.return(undefined);
  }
}

/** Each but the last is of an even length, so that a pipe does not split a UTF-16 unit. */
async function* chunksOf(path: string, what: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const checkSize = (size: number): void => {
    if (size > SIZE_LIMIT)
      throw new InputError(
        `${what} is too large: the limit is ${SIZE_LIMIT / 2 ** 30} GiB; slipway snapshot writes a far smaller file`,
      );
  };
  let rest = Buffer.alloc(0);
  let total = 0;
  try {
    checkSize(statSync(path).size);
    for await (const bytes of createReadStream(path, { highWaterMark: CHUNK })) {
      signal?.throwIfAborted();
      checkSize((total += (bytes as Buffer).length));
      rest = Buffer.concat([rest, bytes as Buffer]);
      if (rest.length < CHUNK) continue;
      const even = rest.length - (rest.length % 2);
      yield rest.subarray(0, even);
      rest = rest.subarray(even);
    }
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code) throw error;
    // A file that cannot be opened fails there in the same way, and gets the usual words.
    if (total === 0) await readTextFile(path, "the snapshot");
    throw new InputError(`cannot read ${what}: ${messageOf(error)}`);
  }
  if (rest.length > 0) yield rest;
}

async function* decoded(chunks: AsyncGenerator<Buffer>, what: string): AsyncGenerator<string> {
  let decoder: StringDecoder | undefined;
  let isBigEndian = false;
  for await (const bytes of chunks) {
    const isFirst = !decoder;
    if (!decoder) {
      const [first, second] = bytes;
      if (first === 0x1f && second === 0x8b) throw new InputError(`${what} is compressed: unpack it first`);
      isBigEndian = first === 0xfe || first === 0;
      decoder = new StringDecoder(isBigEndian || first === 0xff || second === 0 ? "utf16le" : "utf8");
    }
    if (isBigEndian) bytes.subarray(0, bytes.length - (bytes.length % 2)).swap16();
    const piece = decoder.write(bytes);
    if (isFirst && piece.startsWith("\0"))
      throw new InputError(`${what} is not text: it should be JSON or YAML`);
    yield isFirst ? piece.replace(/^\ufeff+/, "") : piece;
  }
}
