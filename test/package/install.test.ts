import { dump } from "js-yaml";
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { beforeAll } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { filesUnder } from "../../scripts/packaging/files.ts";
import { ansiblePath } from "../sandbox/programs.ts";
import {
  describe,
  expect,
  inventoryOf,
  kubeletTask,
  ROOT,
  run,
  runAnsible,
  temporaryFolder,
  test,
} from "../support/index.ts";
import type { Finished } from "../support/process.ts";
import { statesOf, upgradeIn } from "../support/roll.ts";

const [source, project, prefix] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
const bins = { "the npm tarball": join(project, "node_modules/.bin"), "a git URL": join(prefix, "bin") };

async function succeeding(running: Promise<Finished>): Promise<string> {
  const { status, stdout, stderr } = await running;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** With the user's own registry settings, proxy and cache. */
const NPM_SETTINGS = {
  ...process.env,
  HOME: homedir(),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
};
const npm = (cwd: string, ...args: string[]) => succeeding(run("npm", args, { cwd, env: NPM_SETTINGS }));

beforeAll(async () => {
  const filter = (path: string) => !/^(\.git|\.ansible|node_modules|dist)$/.test(relative(ROOT, path));
  cpSync(ROOT, source, { recursive: true, filter });
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "The working tree"]]) {
    await succeeding(run("git", args, { cwd: source }));
  }
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  writeFileSync(join(project, "package.json"), "{}");
  await Promise.all([
    npm(source, "run", "release").then(() =>
      npm(project, "install", join(source, `dist/slipway-${manifest.version}.tgz`)),
    ),
    npm(prefix, "install", "--global", "--prefix", prefix, `git+file://${source}`),
  ]);
});

const galaxy = (collections: string, args: string[], cwd?: string) =>
  succeeding(
    runAnsible("ansible-galaxy", ["collection", ...args], {
      cwd,
      env: { ANSIBLE_COLLECTIONS_PATH: collections },
    }),
  );

/** What is installed, but for the lists that ansible-galaxy writes for itself. */
function contentsOf(collections: string): Record<string, string> {
  const folder = join(collections, "ansible_collections/slipway/k8s");
  const files = filesUnder(folder).filter((file) => !/^(MANIFEST|FILES)\.json$/.test(file));
  return Object.fromEntries(
    files.map((file) => [
      file,
      createHash("sha256")
        .update(readFileSync(join(folder, file)))
        .digest("hex"),
    ]),
  );
}

const blocksOf = (page: string) =>
  [...readFileSync(join(ROOT, page), "utf8").matchAll(/^```\w*\n([^]*?)^```/gm)].map(([, text]) => text!);

describe.for(Object.entries(bins))("an install from %s", ([, bin]) => {
  test("gives slipway and kubectl slipway", async ({ cluster }) => {
    const node = await cluster.node();
    for (const word of ["--version", "version"])
      expect(await succeeding(run("slipway", [word], { path: [bin] }))).toBe(`${manifest.version}\n`);
    await succeeding(cluster.kubectl(["slipway", "cordon", node], { path: [bin] }));
    expect(await cluster.isCordoned(node)).toBe(true);
  });

  test("installs the collection", async () => {
    const collections = temporaryFolder();
    const options = { path: [bin], env: { ANSIBLE_COLLECTIONS_PATH: collections } };
    expect(await succeeding(runAnsible("slipway", ["install-collection"], options))).toContain(collections);
    expect(contentsOf(collections)).toEqual(contentsOf(join(source, "dist/collections")));
  });
});

test("the collection's tarball installs and verifies without a network", async () => {
  const collections = temporaryFolder();
  await galaxy(collections, [
    "install",
    join(source, `dist/slipway-k8s-${manifest.version}.tar.gz`),
    "--offline",
  ]);
  expect(await galaxy(collections, ["verify", "slipway.k8s", "--offline"])).toContain(
    "Successfully verified",
  );
});

test("a release leaves the branch as it was, and is made only once", async () => {
  expect(await succeeding(run("git", ["status", "--porcelain"], { cwd: source }))).toBe("");
  expect(await succeeding(run("git", ["ls-files", "*.cjs", ":!bench"], { cwd: source }))).toBe("");
  const again = await run("npm", ["run", "release"], { cwd: source, env: NPM_SETTINGS });
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining(`v${manifest.version} exists`) });
});

test("in an empty folder, requirements.yml installs the release's tag, and the README's roll runs", async ({
  cluster,
}) => {
  const [cwd, collections] = [temporaryFolder(), temporaryFolder()];
  const requirements = blocksOf("docs/install.md").find((text) => text.startsWith("# requirements.yml"))!;
  const local = requirements
    .replace(/https:\S+/, `file://${source}`)
    .replace("vVERSION", `v${manifest.version}`);
  writeFileSync(join(cwd, "requirements.yml"), local);
  await galaxy(collections, ["install", "-r", "requirements.yml"], cwd);
  expect(contentsOf(collections)).toEqual(contentsOf(join(source, "dist/collections")));

  const { old, target, tasks } = upgradeIn(cluster);
  await cluster.node(old);
  const readme = blocksOf("README.md");
  for (const text of readme) {
    const [, name] = /^# (\S+\.yml)\n/.exec(text) ?? [];
    if (name) writeFileSync(join(cwd, name), name === "upgrade.yml" ? dump(tasks) : text);
  }
  writeFileSync(join(cwd, "inventory"), dump(inventoryOf(cluster.hosts())));
  const commands = readme.join("").match(/^ansible-playbook slipway.*$/gm)!;
  const env = { ANSIBLE_COLLECTIONS_PATH: collections, KUBECONFIG: cluster.kubeconfig };
  await succeeding(runAnsible("sh", ["-ec", commands.join("\n")], { cwd, env }));

  expect(await statesOf(cluster)).toEqual([target]);
});

test("an install from the branch fails at its first task, with a command that makes it work", async ({
  cluster,
}) => {
  const [collections, node] = [temporaryFolder(), await cluster.node()];
  await galaxy(collections, ["install", `git+file://${source}`]);
  const env = { ANSIBLE_COLLECTIONS_PATH: collections };
  const playbook = [
    { hosts: "localhost", gather_facts: false, tasks: [{ "slipway.k8s.drain": { name: node } }] },
  ];

  const failures = await Promise.all([
    cluster.runPlaybook({ playbook, env }),
    cluster.runPlaybook({ tasks: [kubeletTask("stop")], env }),
  ]);

  const [command, same] = failures.map(
    ({ output }) => /build this copy with: (npm .* run build)/.exec(output)?.[1] ?? expect.fail(output),
  );
  expect([same, ...failures.map(({ status }) => status)]).toEqual([command, 2, 2]);
  // This spares the command its own `npm ci`.
  symlinkSync(join(ROOT, "node_modules"), join(collections, "ansible_collections/slipway/k8s/node_modules"));
  await succeeding(run("sh", ["-c", command!], { env: NPM_SETTINGS }));
  await succeeding(cluster.runPlaybook({ playbook, env }));
  expect(await cluster.isCordoned(node)).toBe(true);
});

describe.concurrent("the installed package", () => {
  const installed = join(project, "node_modules/slipway");
  const install = (args: string[], path: string[]) =>
    run(process.execPath, [join(installed, manifest.bin.slipway), "install-collection", ...args], {
      env: { PATH: path.join(":") },
    });

  test("brings no other package, and names those inside its bundles", () => {
    expect(readdirSync(join(project, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
      "slipway",
    ]);
    expect(readFileSync(join(installed, "dist/cli.cjs"), "utf8")).toMatch(
      /includes yargs .*\(MIT\):[^]*Permission is hereby/,
    );
    expect(readFileSync(join(source, "modules/drain.cjs"), "utf8")).toMatch(
      /includes js-yaml .*\(MIT\):[^]*Permission is hereby/,
    );
  });

  test("is a library whose example in the manual type-checks and runs", async ({ cluster }) => {
    const node = await cluster.node();
    const [, example = ""] =
      /```js\n([^]*?)```/.exec(readFileSync(join(ROOT, "docs/install.md"), "utf8")) ?? [];
    const misuse = `import { drain, manageNode } from "slipway";
      // @ts-expect-error: no such option
      void drain({ nmae: "node1" });
      // @ts-expect-error: a pod's name is no number
      void drain({ name: "node1" }).then(({ pods }): number | undefined => pods?.[0]?.name);
      void manageNode({ node: "node1", schedulable: true });`;
    const files = {
      "example.mts": example,
      "misuse.cts": misuse,
      "example.mjs": example.replace("node1", node),
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(project, name), text);

    const checks = ["--noEmit", "--strict", "--module", "nodenext", "example.mts", "misuse.cts"];
    await succeeding(run(join(ROOT, "node_modules/.bin/tsc"), checks, { cwd: project }));
    const env = { KUBECONFIG: cluster.kubeconfig };
    expect(await succeeding(run(process.execPath, ["example.mjs"], { cwd: project, env }))).toContain(node);
    expect(await cluster.isCordoned(node)).toBe(false);
  });

  test("installs the collection where it is told to, but not in a dry run", async () => {
    const [folder, path] = [temporaryFolder(), await ansiblePath()];
    await succeeding(install(["-p", folder, "--dry-run"], path));
    expect(readdirSync(folder)).toEqual([]);
    expect(await succeeding(install(["-p", folder], path))).toContain("ANSIBLE_COLLECTIONS_PATH");
    expect(existsSync(join(folder, "ansible_collections/slipway/k8s/plugins/modules/drain.cjs"))).toBe(true);
  });

  test("says so where there is no Ansible", async () => {
    const stderr = expect.stringContaining("ansible-galaxy is not on PATH");
    expect(await install([], [temporaryFolder()])).toMatchObject({ status: 2, stderr });
  });
});
