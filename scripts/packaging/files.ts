import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Command } from "../../src/options/table.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** A program that is running, or about to, never sees half a file. */
export function replaceFile(path: string, contents: string | Uint8Array, mode = 0o644): void {
  const partial = join(dirname(path), `.${process.pid}.partial`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(partial, contents, { mode });
  renameSync(partial, path);
}

/** Sorted, relative to `folder`, and without hidden files. */
export function filesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith("."))
    .flatMap((entry) =>
      entry.isDirectory()
        ? filesUnder(join(folder, entry.name)).map((file) => `${entry.name}/${file}`)
        : entry.name,
    )
    .sort();
}

export async function loadCommands(): Promise<Command[]> {
  const folder = join(root, "src/options/commands");
  const urls = filesUnder(folder).map((file) => pathToFileURL(join(folder, file)).href);
  return Promise.all(urls.map(async (url) => ((await import(url)) as { command: Command }).command));
}

/** The commands that have an entry point in modules/. */
export function modulesAmong(commands: Command[]): Command[] {
  const entries = readdirSync(join(root, "modules"));
  return commands.filter(({ name }) => entries.includes(`${name}.ts`));
}
