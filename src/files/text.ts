import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { promises, readFileSync, statSync } from "node:fs";
import { InputError, messageOf } from "../core/errors.ts";

/** UTF-8, or UTF-16 where a byte order mark says so. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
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
    throw cannotRead(path, what, error);
  }
}

export function cannotRead(path: string, what: string, error: unknown): InputError {
  // A file's content, given in place of its path, may hold secrets.
  if (/[\n\0]/.test(path) || path.length > 1024) {
    return new InputError(`cannot read ${what}: a path is needed, and this looks like a file's content`);
  }
  return new InputError(`cannot read ${what} ${path}: ${causeOf(error)}`, { cause: error });
}

export function causeOf(error: unknown): string {
  return causes[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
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
