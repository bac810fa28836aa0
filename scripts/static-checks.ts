import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { standInInstallers } from "../test/ansible/recipes/support/installers.ts";
import { ANSIBLE_VERSIONS, ansiblePath, toolFolder } from "../test/sandbox/programs.ts";
import { run, type Finished } from "../test/support/process.ts";
import { filesUnder, root } from "./packaging/files.ts";

const tool = (name: string, ...args: string[]) =>
  run(join(root, "node_modules/.bin", name), args, { cwd: root });

const ruff = async (...args: string[]) =>
  run("ruff", [...args, "--no-cache"], { cwd: root, path: [await toolFolder("ruff")] });

async function ansibleLint(): Promise<Finished> {
  const yaml = ["galaxy.yml", "execution-environment.yml", "meta", "roles", "playbooks", "demo"];
  return run("ansible-lint", ["--profile", "production", "--offline", "--nocolor", ...yaml], {
    cwd: root,
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
    env: standInInstallers(),
  });
}

async function ansiblesPython(): Promise<{ version: string; python: string }> {
  const { stdout } = await run("ansible-playbook", ["--version"], {
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
  });
  const [, version = "", python = "python3"] = /python version = (\d+\.\d+).*\((.+)\)$/m.exec(stdout) ?? [];
  return { version, python };
}

/** The other checks of `ansible-test sanity` first download their tools. */
const OFFLINE_SANITY =
  "action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames " +
  "no-smart-quotes replace-urlopen shebang shellcheck symlinks use-argspec-type-path use-compat-six";

/** On a copy: inside a git repository it would see only the files that git does, and so none. */
async function ansibleSanity(): Promise<Finished> {
  const { version } = await ansiblesPython();
  const copy = mkdtempSync(join(tmpdir(), "slipway-sanity-"));
  cpSync(join(root, "dist/collections"), copy, { recursive: true });
  const tests = OFFLINE_SANITY.split(" ").flatMap((name) => ["--test", name]);
  return run("ansible-test", ["sanity", "--local", "--color", "no", "--python", version, ...tests], {
    cwd: join(copy, "ansible_collections/slipway/k8s"),
    path: [...(await ansiblePath(ANSIBLE_VERSIONS[0])), await toolFolder("shellcheck")],
    env: { LC_ALL: "C.UTF-8" },
  }).finally(() => rmSync(copy, { recursive: true }));
}

/** It reads Ansible's own source, through the Python that Ansible runs on. */
async function mypy(): Promise<Finished> {
  const { python } = await ansiblesPython();
  return run("mypy", ["--python-executable", python, "--cache-dir", devNull], {
    cwd: root,
    path: [await toolFolder("mypy")],
  });
}

/** These are older than the check. Add none. */
const UNCHECKED_SCRIPTS =
  /\/host_scripts\/(apt|common|dnf|etcd|kubeadm|kubeadm_repository|os_patch|packages|rancher)\.sh$/;

/** A script that does not name its shell is held to POSIX sh. */
async function shellcheck(): Promise<Finished> {
  const namesShell = (file: string) => /^#!.*\b(ba|da)?sh\b/.test(readFileSync(join(root, file), "utf8"));
  const scripts = readdirSync(root, { withFileTypes: true })
    .filter(({ name }) => ![".git", "node_modules", "dist", "modules"].includes(name))
    .flatMap((entry) =>
      entry.isDirectory()
        ? filesUnder(join(root, entry.name)).map((file) => `${entry.name}/${file}`)
        : entry.name,
    )
    .filter((file) => (file.endsWith(".sh") || namesShell(file)) && !UNCHECKED_SCRIPTS.test(file));
  const options = { cwd: root, path: [await toolFolder("shellcheck")] };
  const fragments = scripts.filter((file) => !namesShell(file));
  const whole = await run("shellcheck", scripts.filter(namesShell), options);
  return whole.status !== 0 || fragments.length === 0
    ? whole
    : run("shellcheck", ["--shell=sh", ...fragments], options);
}

export const STATIC_CHECKS: Record<string, () => Promise<Finished>> = {
  tsc: () => tool("tsc"),
  eslint: () => tool("eslint", "--max-warnings", "0", "."),
  prettier: () => tool("prettier", "--check", "."),
  "ansible-lint": ansibleLint,
  "ansible-sanity": ansibleSanity,
  ruff: () => ruff("check"),
  "ruff-format": () => ruff("format", "--diff"),
  mypy,
  shellcheck,
};
