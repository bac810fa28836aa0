import { writeFile } from "node:fs/promises";
import { InputError, messageOf } from "../../core/errors.ts";

export async function writePage(path: string, page: string): Promise<void> {
  await writeFile(path, page).catch((error: unknown) => {
    throw new InputError(`cannot write the report: ${messageOf(error)}`);
  });
}
