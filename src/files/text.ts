import { promises, readFileSync, statSync } from "node:fs";
import { InputError, messageOf } from "../core/errors.ts";

/** UTF-8 or UTF-16 in either byte order, with or without a byte order mark. */
export function decodeText(bytes: Buffer): string {
  const order = utf16Order(bytes);
  if (!order) return withoutMark(bytes.toString("utf8"));
  const units = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return withoutMark((order === "BE" ? units.swap16() : units).toString("utf16le"));
}

function withoutMark(text: string): string {
  return text.replace(/^\ufeff+/, "");
}

/** Without a mark, UTF-16 shows by the zero byte in its first character, which is ASCII in all that we read. */
function utf16Order([first, second]: Buffer): "LE" | "BE" | undefined {
  if (first === undefined || second === undefined) return undefined;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "LE";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "BE";
  return undefined;
}

const causes: Record<string, string> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EISDIR: "it is a directory",
  EACCES: "permission denied",
  EPERM: "permission denied",
  ELOOP: "its symbolic links form a loop",
  ENAMETOOLONG: "the name is too long",
  ERR_STRING_TOO_LONG: "it is too large",
  ERR_FS_FILE_TOO_LARGE: "it is too large",
};

/** `what` names the file's role, as in "kubeconfig". The error's `cause` is the system's own. */
export async function readTextFile(path: string, what: string): Promise<string> {
  try {
    return decodeText(await readBytes(path));
  } catch (error) {
    const cause = causes[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
    // A file's content, given in place of its path, may hold secrets.
    if (/[\n\0]/.test(path) || path.length > 1024) {
      throw new InputError(`cannot read ${what}: a path is needed, and this looks like a file's content`);
    }
    throw new InputError(`cannot read ${what} ${path}: ${cause}`, { cause: error });
  }
}

/** Only a pipe can keep us waiting, and then signals must still be heard. */
async function readBytes(path: string): Promise<Buffer> {
  if (statSync(path).isFile()) return readFileSync(path);
  // Standard input may be a socket, which cannot be opened by its name.
  return path === "/dev/stdin" ? Buffer.concat(await process.stdin.toArray()) : promises.readFile(path);
}

export function isMissingFile(error: unknown): boolean {
  const cause = error instanceof InputError ? (error.cause as NodeJS.ErrnoException | undefined) : undefined;
  return cause?.code === "ENOENT" || cause?.code === "ENOTDIR";
}
