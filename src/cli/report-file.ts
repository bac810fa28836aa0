import { fstatSync, statSync, writeFileSync, type Stats } from "node:fs";
import { InputError } from "../core/errors.ts";
import { causeOf } from "../files/text.ts";

/** `inputs` are paths, by what they are. Another name for the same file, such as a link, counts too. */
export function refuseToOverwrite(report: string, inputs: Record<string, unknown>): void {
  const target = fileAt(report);
  for (const [what, path] of Object.entries(inputs)) {
    const input = typeof path === "string" ? fileAt(path) : undefined;
    if (target?.isFile() && input?.dev === target.dev && input.ino === target.ino)
      throw new InputError(`the report ${report} would overwrite the ${what}: give it another name`);
  }
}

export function writeReport(path: string, page: string): void {
  try {
    writeFileSync(path, page);
  } catch (error) {
    const hasNoFolder = /^(ENOENT|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "");
    throw new InputError(
      `cannot write the report ${path}: ${hasNoFolder ? "there is no such folder" : causeOf(error)}`,
    );
  }
}

function fileAt(path: string): Stats | undefined {
  try {
    return path === "-" ? fstatSync(0) : statSync(path);
  } catch {
    // Whoever opens it will say what is wrong.
    return undefined;
  }
}
