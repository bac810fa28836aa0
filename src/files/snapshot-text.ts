import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { createReadStream, statSync } from "node:fs";
import { addAbortSignal } from "node:stream";
import { InputError } from "../core/errors.ts";
import { cannotRead } from "./text.ts";

/** The paths that mean standard input, which may be a socket and so cannot be opened by a name. */
export const STANDARD_INPUT = ["-", "/dev/stdin"];

/** kubectl's JSON for 5,000 nodes and 150,000 pods comes to a few GiB. */
export const SIZE_LIMIT = 8 * 2 ** 30;
/** etcd stores no object over 1.5 MiB, which leaves ample room for indentation. */
const OBJECT_LIMIT = 16 * 2 ** 20;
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
    readonly signal?: AbortSignal,
  ) {
    this.#pieces = decoded(chunksOf(path, what, signal));
  }

  /** Appends to `text`. False at the end of the file. */
  async more(): Promise<boolean> {
    this.checkPiece(this.text.length);
    const next = await this.#pieces.next();
    if (!next.done) this.text += next.value;
    return !next.done;
  }

  /** Refuses a value that has grown to this length and not ended. */
  checkPiece(length: number): void {
    if (length <= OBJECT_LIMIT) return;
    throw new InputError(
      `${this.what} has over ${OBJECT_LIMIT / 2 ** 20} MiB in one piece at line ${this.line}, which is too large for a Kubernetes object`,
    );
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

/** A pipe gives small pieces. They are gathered, so that the first holds the whole byte order mark. */
async function* chunksOf(path: string, what: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const checkSize = (size: number): void => {
    if (size > SIZE_LIMIT)
      throw new InputError(
        `${what} is too large: the limit is ${SIZE_LIMIT / 2 ** 30} GiB; slipway snapshot writes a far smaller file`,
      );
  };
  const gathered: Buffer[] = [];
  let [total, given] = [0, 0];
  try {
    const isInput = STANDARD_INPUT.includes(path);
    if (!isInput) checkSize(statSync(path).size);
    const stream = isInput ? process.stdin : createReadStream(path, { highWaterMark: CHUNK });
    for await (const bytes of signal ? addAbortSignal(signal, stream) : stream) {
      checkSize((total += (bytes as Buffer).length));
      gathered.push(bytes as Buffer);
      if (total - given < CHUNK) continue;
      given = total;
      yield Buffer.concat(gathered.splice(0));
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof InputError ? error : cannotRead(path, "the snapshot", error);
  }
  yield Buffer.concat(gathered);
}

async function* decoded(chunks: AsyncGenerator<Buffer>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of chunks)
    yield (decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8")).decode(bytes, { stream: true });
}
