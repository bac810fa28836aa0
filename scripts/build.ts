// Bundles the CLI, the library and each module, and writes each module's page for ansible-doc.
import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { build, type Plugin } from "esbuild";
import { dump } from "js-yaml";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { documentationOf } from "../src/ansible/documentation.ts";
import { formats } from "../src/options/kubeconfig.ts";
import { ajvSettings, allOptionsOf, schemaOf } from "../src/options/schema.ts";
import { roleCommand } from "../src/options/role/protocol.ts";
import type { Command, Table } from "../src/options/table.ts";
import { slimClientNode } from "./packaging/client-node.ts";
import { loadCommands, modulesAmong, replaceFile, root } from "./packaging/files.ts";
import { asFunction, cliLauncher, codeCacheOf, moduleHeader, withCodeCache } from "./packaging/launchers.ts";
import { noticesFor } from "./packaging/notices.ts";
import { systemCaWithoutAddOns } from "./packaging/system-ca.ts";

function validatorCode(name: string, table: Table): string {
  const ajv = new Ajv({ ...ajvSettings, code: { source: true } });
  const code = standalone.default(ajv, ajv.compile(schemaOf(table)));
  if (code.includes("require(")) throw new Error(`the schema of ${name} needs ajv at run time`);
  return code;
}

/** Puts ajv's compiled validators in place of its compiler. */
function precompiled(commands: Command[]): Plugin {
  const names = [...commands.map(({ name }) => name), ...Object.keys(formats)];
  const contents = `
    const makers = { ${names.map((name) => `${JSON.stringify(name)}(module) { ${validators.get(name)} }`).join()} };
    export function validatorFor(name) {
      const module = {};
      makers[name](module);
      return module.exports;
    }`;
  return {
    name: "precompiled validators",
    setup: (bundler) =>
      bundler.onLoad({ filter: /options[\\/]validator\.ts$/ }, () => ({ contents, resolveDir: root })),
  };
}

type Launch = (bundle: string) => string;

async function bundle(entry: string, output: string, commands: Command[], launch?: Launch): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    minify: true,
    legalComments: "eof",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "bundleUrl" },
    alias: { "string-width": "./scripts/packaging/string-width.ts" },
    inject: ["scripts/packaging/bundle-url.ts"],
    plugins: [precompiled(commands), slimClientNode, systemCaWithoutAddOns],
    metafile: true,
    write: false,
  });
  const notices = noticesFor(Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)));
  // One character beyond ASCII, which esbuild leaves in a pattern, makes the whole bundle slower to read.
  const text = outputFiles[0]!.text.replace(
    /[^\0-~]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  replaceFile(
    join(root, output),
    (launch?.(text) ?? text) + notices,
    output.includes("modules/") ? 0o755 : 0o644,
  );
}

async function buildModule(command: Command): Promise<void> {
  // In a copy that ansible-galaxy made of a git branch, they go where Ansible looks.
  const stem = `${existsSync(join(root, "MANIFEST.json")) ? "plugins/" : ""}modules/${command.name}`;
  const toYaml = (value: unknown): string => dump(value, { lineWidth: 110, noRefs: true });
  const isRoles = command.name === "roll";
  const launch: Launch = (text) => `${moduleHeader}\n${isRoles ? withCodeCache(text) : text}`;
  await bundle(
    `modules/${command.name}.ts`,
    `${stem}.cjs`,
    isRoles ? [command, roleCommand] : [command],
    launch,
  );
  replaceFile(join(root, `${stem}.yml`), `---\n${toYaml(documentationOf(command, toYaml))}`);
}

const commands = await loadCommands();
const tables = {
  ...Object.fromEntries([...commands, roleCommand].map((one) => [one.name, allOptionsOf(one)])),
  ...formats,
};
const validators = new Map(Object.entries(tables).map(([name, table]) => [name, validatorCode(name, table)]));
// One bundle that fails does not hold back the others.
const outcomes = await Promise.allSettled([
  bundle("src/cli/main.ts", "dist/cli.cjs", commands, asFunction),
  bundle("src/index.ts", "dist/index.cjs", commands),
  ...modulesAmong(commands).map(buildModule),
]);
for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
replaceFile(join(root, "dist/cli.cache"), codeCacheOf(join(root, "dist/cli.cjs")));
replaceFile(join(root, "dist/slipway.cjs"), cliLauncher, 0o755);
