import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { beforeAll } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ansiblePath } from "../sandbox/programs.ts";
import {
  describe,
  expect,
  kubeletTask,
  ROOT,
  run,
  runAnsible,
  temporaryFolder,
  test,
} from "../support/index.ts";
import type { Cluster } from "../support/index.ts";
import type { Finished } from "../support/process.ts";

const [source, project, prefix] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
const bins = { "the npm tarball": join(project, "node_modules/.bin"), "a git URL": join(prefix, "bin") };

async function succeeding(running: Promise<Finished>): Promise<string> {
  const { status, stdout, stderr } = await running;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** With the user's own registry settings, proxy and cache. */
const npm = (cwd: string, ...args: string[]) =>
  succeeding(
    run("npm", [...args, "--prefer-offline", "--no-audit"], {
      cwd,
      env: { ...process.env, HOME: homedir() },
    }),
  );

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
    npm(source, "pack").then(() => npm(project, "install", join(source, `slipway-${manifest.version}.tgz`))),
    npm(prefix, "install", "--global", "--prefix", prefix, `git+file://${source}`),
  ]);
});

/** Rolls one node with no collections but those in `collections`. */
async function expectRoll(cluster: Cluster, collections: string): Promise<void> {
  const node = await cluster.node({ version: `v1.${cluster.minor - 1}.0` });
  const version = `v1.${cluster.minor}.0`;

  await succeeding(
    cluster.runPlaybook({
      playbook: "slipway.k8s.rolling_upgrade",
      tasks: [kubeletTask(version)],
      vars: { slipway_target_version: version },
      env: { ANSIBLE_COLLECTIONS_PATH: collections },
    }),
  );

  expect((await cluster.get(["Node", node])).status.nodeInfo.kubeletVersion).toBe(version);
  expect(await cluster.isCordoned(node)).toBe(false);
  expect(await cluster.audit.writes()).toContainEqual(
    expect.objectContaining({ resource: "nodes", name: node }),
  );
}

describe.for(Object.entries(bins))("an install from %s", ([, bin]) => {
  test("gives slipway and kubectl slipway", async ({ cluster }) => {
    const node = await cluster.node();
    expect(await succeeding(run("slipway", ["--version"], { path: [bin] }))).toBe(`${manifest.version}\n`);
    await succeeding(cluster.kubectl(["slipway", "cordon", node], { path: [bin] }));
    expect(await cluster.isCordoned(node)).toBe(true);
  });

  test("installs the collection, which runs the rolling upgrade", async ({ cluster }) => {
    const collections = temporaryFolder();
    const options = { path: [bin], env: { ANSIBLE_COLLECTIONS_PATH: collections } };
    expect(await succeeding(runAnsible("slipway", ["install-collection"], options))).toContain(collections);
    await expectRoll(cluster, collections);
  });
});

test("the collection's tarball alone verifies, and runs the rolling upgrade", async ({ cluster }) => {
  const collections = temporaryFolder();
  const galaxy = (...args: string[]) =>
    succeeding(
      runAnsible("ansible-galaxy", ["collection", ...args, "--offline"], {
        env: { ANSIBLE_COLLECTIONS_PATH: collections },
      }),
    );
  await galaxy("install", join(source, `dist/slipway-k8s-${manifest.version}.tar.gz`));
  await galaxy("verify", "slipway.k8s");
  await expectRoll(cluster, collections);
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
