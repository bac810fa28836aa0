import { load } from "js-yaml";
import { readFileSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { loadCommands, modulesAmong, root } from "../../scripts/packaging/files.ts";
import { cliLauncher, moduleHeader, withCodeCache } from "../../scripts/packaging/launchers.ts";
import { reference } from "../../scripts/packaging/reference.ts";
import { run, temporaryFile, temporaryFolder } from "../support/process.ts";

const read = (path: string) => readFileSync(join(root, path), "utf8");

test('docs/reference.md is what "npm run docs" writes', async () => {
  expect(read("docs/reference.md")).toBe(await reference());
});

test("the collection and the changelog have the package's version", () => {
  expect(load(read("galaxy.yml"))).toMatchObject({ version: manifest.version });
  expect(read("CHANGELOG.md")).toContain(`## ${manifest.version}\n`);
});

test("the action group holds every module", async () => {
  const names = modulesAmong(await loadCommands()).map(({ name }) => name);
  expect((load(read("meta/runtime.yml")) as any).action_groups.k8s).toEqual(expect.arrayContaining(names));
});

test("in an install from a git branch, every module has an action that can say how to build it", () => {
  const { action_groups, plugin_routing } = load(read("meta/runtime.yml")) as any;
  const names = [...action_groups.k8s, ...Object.keys(plugin_routing.modules)];
  const own = names.filter((name) => !plugin_routing.action[name]);
  for (const name of own) expect(read(`plugins/action/${name}.py`)).toContain("require_built()");
});

const module = () => temporaryFile("a module.cjs", `${moduleHeader}\nconsole.log(process.argv[2]);`, 0o755);

test("a module starts by the Node.js that SLIPWAY_NODE names", async () => {
  const env = { PATH: temporaryFolder(), SLIPWAY_NODE: process.execPath };
  expect(await run(module(), ["two words"], { env })).toMatchObject({ status: 0, stdout: "two words\n" });
});

test.each([
  ["found none that runs", () => temporaryFolder()],
  ["found v12.22.9", () => dirname(temporaryFile("node", "#!/bin/sh\necho v12.22.9", 0o755))],
])("a module says in JSON that it %s", async (problem, folder) => {
  const { stdout } = await run(module(), [], { env: { PATH: folder() } });
  const msg = expect.stringMatching(`^slipway needs Node.js 20 or later .* ${problem}`);
  expect(JSON.parse(stdout)).toEqual({ changed: false, failed: true, findings: [], msg });
});

test("a module runs alike without its compiled form, with it, and with one that is cut short", async () => {
  const bundle = 'console.log(process.argv[2], "SLIPWAY_CODE_CACHE" in process.env);';
  const program = temporaryFile("module.cjs", `${moduleHeader}\n${withCodeCache(bundle)}`, 0o755);
  const cache = join(temporaryFolder(), "compiled");
  const env = { SLIPWAY_NODE: process.execPath, SLIPWAY_CODE_CACHE: cache };
  const outputs = [(await run(program, ["a"], { env })).stdout, (await run(program, ["a"], { env })).stdout];
  truncateSync(cache, 40);
  outputs.push((await run(program, ["a"], { env })).stdout);
  expect(outputs).toEqual(Array(3).fill("a false\n"));
});

test("the CLI refuses an old Node.js before it loads its bundle", async () => {
  const ageing = temporaryFile(
    "age.cjs",
    'Object.defineProperty(process.versions, "node", { value: "18.20.0" });',
  );
  const outcome = await run(process.execPath, [
    "--require",
    ageing,
    temporaryFile("slipway.cjs", cliLauncher),
  ]);
  expect(outcome).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^slipway needs Node.js 20 or later/),
  });
});
