// A Node.js that is too old fails on a bundle's syntax before any of it runs, so the check comes from outside.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };

const OLDEST = Number(/\d+/.exec(manifest.engines.node)?.[0]);
const NEED = `slipway needs Node.js ${OLDEST} or later`;

const refuse = (problem: string): string =>
  `printf '{"changed":false,"failed":true,"findings":[],"msg":"%s"}\\n' "${NEED} on the host that runs this task, ` +
  `but ${problem}. Put it on PATH, or name it in the environment variable SLIPWAY_NODE."; exit 2`;

/** Both a shell script and JavaScript. Ansible 2.20 cannot start "#!/usr/bin/env node". */
export const moduleHeader = [
  "#!/bin/sh",
  ...[
    'node=${SLIPWAY_NODE:-node}; version=$("$node" --version 2>/dev/null); major=${version%%.*}',
    `case $major in v[0-9]*) ;; *) ${refuse("found none that runs")};; esac`,
    `if [ "\${major#v}" -lt ${OLDEST} ]; then ${refuse("found $version")}; fi`,
    'exec "$node" "$0" "$@"',
  ].map((line) => `":" //; ${line}`),
  "// WANT_JSON",
].join("\n");

export const asFunction = (bundle: string): string =>
  `(function (require, __filename, __dirname) {${bundle}\n})`;

/**
 * The role starts one module three times a wave, and to compile it takes longer than most steps. So a module keeps
 * V8's compiled form in the file that SLIPWAY_CODE_CACHE names. As a string, the bundle is not parsed before that.
 */
export function withCodeCache(bundle: string): string {
  return `const fs = require("fs"), cache = process.env.SLIPWAY_CODE_CACHE;
delete process.env.SLIPWAY_CODE_CACHE;
const cachedData = cache && fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const source = ${JSON.stringify(asFunction(bundle))};
const script = new (require("vm").Script)(source, { filename: __filename, cachedData });
if (cache && !cachedData) process.once("exit", () => fs.writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require, __filename, __dirname);
`;
}

/** V8's compiled form of the CLI, which another version of Node.js ignores. */
export function codeCacheOf(cli: string): Buffer {
  const program = fileURLToPath(new URL("warm-up.mjs", import.meta.url));
  return execFileSync(process.execPath, [program, cli], { env: {}, maxBuffer: Infinity });
}

export const cliLauncher = `#!/usr/bin/env node
if (parseInt(process.versions.node, 10) >= ${OLDEST}) {
  var fs = require("fs"), file = __dirname + "/cli.cjs", cache = __dirname + "/cli.cache";
  var cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  var source = fs.readFileSync(file, "latin1");
  new (require("vm").Script)(source, { filename: file, cachedData: cachedData }).runInThisContext()(require, file, __dirname);
} else {
  console.error("${NEED}, but this is " + process.version + ".");
  process.exitCode = 2;
}
`;
