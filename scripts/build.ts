// Bundles the CLI, the library and each module, and writes each module's page for ansible-doc.
import { Ajv } from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { dump } from "js-yaml";
import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { documentationOf } from "../src/ansible/documentation.ts";
import { ajvSettings, schemaOf } from "../src/options/schema.ts";
import type { Command } from "../src/options/table.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

async function loadCommands(): Promise<Command[]> {
  const folder = join(root, "src/options/commands");
  const files = readdirSync(folder).map((file) => pathToFileURL(join(folder, file)).href);
  return Promise.all(files.map(async (file) => ((await import(file)) as { command: Command }).command));
}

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

/** A program that is running, or about to, never sees half a file. */
function replaceFile(path: string, contents: string | Uint8Array, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}.tmp`, contents, { mode });
  renameSync(`${path}.${process.pid}.tmp`, path);
}

async function bundle(entry: string, output: string, commands: Command[], banner: string): Promise<void> {
  const options: BuildOptions = {
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
    banner: { js: banner },
    plugins: [precompiled(commands)],
    write: false,
  };
  const { outputFiles = [] } = await build(options);
  for (const { contents } of outputFiles) replaceFile(join(root, output), contents, 0o755);
}

// Both a shell script and JavaScript. Ansible 2.20 cannot start "#!/usr/bin/env node".
const moduleBanner = `#!/bin/sh\n":" //; exec "\${SLIPWAY_NODE:-node}" "$0" "$@"\n// WANT_JSON`;

const commands = await loadCommands();
const entries = readdirSync(join(root, "modules"));
const toYaml = (value: unknown): string => dump(value, { lineWidth: 110, noRefs: true });
await Promise.all([
  bundle("src/cli/main.ts", "dist/slipway.cjs", commands, "#!/usr/bin/env node"),
  bundle("src/index.ts", "dist/index.cjs", commands, ""),
  ...commands
    .filter(({ name }) => entries.includes(`${name}.ts`))
    .map(async (command) => {
      await bundle(`modules/${command.name}.ts`, `modules/${command.name}.cjs`, [command], moduleBanner);
      replaceFile(
        join(root, `modules/${command.name}.yml`),
        `---\n${toYaml(documentationOf(command, toYaml))}`,
      );
    }),
]);
