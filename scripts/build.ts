// Bundles the CLI, the library and each module, and writes each module's page for ansible-doc.
import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { build, type Plugin } from "esbuild";
import { dump } from "js-yaml";
import { join } from "node:path";
import { documentationOf } from "../src/ansible/documentation.ts";
import { ajvSettings, schemaOf } from "../src/options/schema.ts";
import type { Command } from "../src/options/table.ts";
import { loadCommands, modulesAmong, replaceFile, root } from "./packaging/files.ts";
import { cliLauncher, moduleHeader } from "./packaging/launchers.ts";
import { noticesFor } from "./packaging/notices.ts";

/** Puts ajv's compiled validators in place of its compiler. */
function precompiled(commands: Command[]): Plugin {
  const ajv = new Ajv({ ...ajvSettings, code: { source: true, esm: true } });
  for (const command of commands) ajv.addSchema(schemaOf(command), command.name);
  const names = commands.map(({ name }) => name);
  const code = standalone.default(ajv, Object.fromEntries(names.map((name) => [name, name])));
  const contents = `${code};export const validatorFor = ({ name }) => ({ ${names.join()} })[name];`;
  return {
    name: "precompiled validators",
    setup: (bundler) =>
      bundler.onLoad({ filter: /options[\\/]validator\.ts$/ }, () => ({ contents, resolveDir: root })),
  };
}

async function bundle(entry: string, output: string, commands: Command[], header?: string): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: "eof",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "bundleUrl" },
    inject: ["scripts/packaging/bundle-url.ts"],
    banner: { js: header ?? "" },
    plugins: [precompiled(commands)],
    metafile: true,
    write: false,
  });
  const notices = noticesFor(Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)));
  for (const { text } of outputFiles) replaceFile(join(root, output), text + notices, header ? 0o755 : 0o644);
}

async function buildModule(command: Command): Promise<void> {
  const stem = `modules/${command.name}`;
  const toYaml = (value: unknown): string => dump(value, { lineWidth: 110, noRefs: true });
  await bundle(`${stem}.ts`, `${stem}.cjs`, [command], moduleHeader);
  replaceFile(join(root, `${stem}.yml`), `---\n${toYaml(documentationOf(command, toYaml))}`);
}

const commands = await loadCommands();
// One bundle that fails does not hold back the others.
const outcomes = await Promise.allSettled([
  bundle("src/cli/main.ts", "dist/cli.cjs", commands),
  bundle("src/index.ts", "dist/index.cjs", commands),
  ...modulesAmong(commands).map(buildModule),
]);
replaceFile(join(root, "dist/slipway.cjs"), cliLauncher, 0o755);
for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
