// npm runs this when it packs, and when it installs from a git URL. A plain `npm ci` builds nothing.
import { spawnSync } from "node:child_process";

if (process.env.npm_command !== "ci") {
  for (const script of ["scripts/collection.ts", "scripts/types.ts"]) {
    const { status } = spawnSync(process.execPath, ["scripts/launch.mjs", script], { stdio: "inherit" });
    if (status !== 0) process.exit(status ?? 1);
  }
}
