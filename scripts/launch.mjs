// Runs a TypeScript script, after `npm ci` if need be, so that one command is enough on a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

// npm writes this file last, so an interrupted install has none.
if (!existsSync(join(root, "node_modules/.package-lock.json"))) {
  const { status } = spawnSync("npm", ["ci", "--include=dev"], { cwd: root, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

const { register } = await import("tsx/esm/api");
register();
process.argv.splice(1, 1);
await import(pathToFileURL(join(root, process.argv[1])).href);
