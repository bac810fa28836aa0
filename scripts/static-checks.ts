import { devNull } from "node:os";
import { join } from "node:path";
import { ANSIBLE_VERSIONS, ansiblePath, toolFolder } from "../test/sandbox/programs.ts";
import { run, type Finished } from "../test/support/process.ts";
import { root } from "./packaging/files.ts";

const tool = (name: string, ...args: string[]) =>
  run(join(root, "node_modules/.bin", name), args, { cwd: root });

const ruff = async (...args: string[]) =>
  run("ruff", [...args, "--no-cache"], { cwd: root, path: [await toolFolder("ruff")] });

async function ansibleLint(): Promise<Finished> {
  const yaml = ["galaxy.yml", "execution-environment.yml", "meta", "roles", "playbooks", "demo"];
  return run("ansible-lint", ["--profile", "production", "--offline", "--nocolor", ...yaml], {
    cwd: root,
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
    env: { ANSIBLE_COLLECTIONS_PATH: join(root, "dist/collections") },
  });
}

/** It reads Ansible's own source, through the Python that Ansible runs on. */
async function mypy(): Promise<Finished> {
  const { stdout } = await run("ansible-playbook", ["--version"], {
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
  });
  const [, python = "python3"] = /python version = .*\((.+)\)$/m.exec(stdout) ?? [];
  return run("mypy", ["--python-executable", python, "--cache-dir", devNull], {
    cwd: root,
    path: [await toolFolder("mypy")],
  });
}

export const STATIC_CHECKS: Record<string, () => Promise<Finished>> = {
  tsc: () => tool("tsc"),
  eslint: () => tool("eslint", "--max-warnings", "0", "."),
  prettier: () => tool("prettier", "--check", "."),
  "ansible-lint": ansibleLint,
  ruff: () => ruff("check"),
  "ruff-format": () => ruff("format", "--diff"),
  mypy,
};
