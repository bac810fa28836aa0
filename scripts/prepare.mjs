// npm runs this when it packs, and when it installs from a git URL. A plain `npm ci` builds nothing.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { env } = process;
const isHere = (path) => existsSync(path) && realpathSync(path) === realpathSync(".");

/**
 * Under `npm install --global GIT_URL`, the install in npm's temporary clone is global too. It fetches none of
 * the build's tools, and puts a link to the clone where the package is to go, which would be left dangling.
 */
function undoGlobalLink() {
  const modules = process.platform === "win32" ? "node_modules" : "lib/node_modules";
  const destination = join(env.npm_config_global_prefix ?? "", modules, env.npm_package_name);
  if (!isHere(destination) || !lstatSync(destination).isSymbolicLink()) return;
  unlinkSync(destination);
  mkdirSync(destination);
}

function run(script) {
  const local = { ...env, npm_config_global: "false", npm_config_location: "user" };
  const { status } = spawnSync(process.execPath, ["scripts/launch.mjs", script], {
    stdio: "inherit",
    env: local,
  });
  if (status !== 0) process.exit(status ?? 1);
}

// For a git URL npm runs this twice: after an install in its clone, and again as it packs that.
const isInstallInClone =
  env._PACOTE_NO_PREPARE_ && env.npm_command === "install" && isHere(env.INIT_CWD ?? "");

if (isInstallInClone) {
  undoGlobalLink();
} else if (env.npm_command !== "ci") {
  run("scripts/collection.ts");
  run("scripts/types.ts");
}
