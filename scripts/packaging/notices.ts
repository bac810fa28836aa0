import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root } from "./files.ts";

/** The licences of the packages that `inputs` belong to, as comments for the end of a bundle. */
export function noticesFor(inputs: string[]): string {
  const folders = inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => noticeOf(resolve(root, folder)));
  const text = ["slipway is under the Apache License, version 2.0.", ...notices].join("\n\n");
  // One character beyond Latin-1 would make V8 hold the whole bundle at two bytes a character.
  return `${text
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\r?\n|^/g, "\n// ")}\n`;
}

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json")) as Record<string, string>;
  const files = readdirSync(folder).filter((file) => /^(licen[sc]e|notice|copying)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled`);
  return [`This file includes ${name} ${version} (${license}):`, ...files.map(read)].join("\n\n");
}
