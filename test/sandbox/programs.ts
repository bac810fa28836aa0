import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { takeLock } from "./lock.ts";

export const KUBERNETES_VERSIONS = ["1.34.3", "1.31.4", "1.25.3"];
export const ANSIBLE_VERSIONS = ["2.20.3", "2.16.3"];

const ANSIBLE_EXTRAS: Record<string, string[]> = {
  "2.20.3": ["ansible=13.4.0", "python-kubernetes", "ansible-lint=26.3.0"],
  "2.16.3": ["python=3.12"],
};

interface ProgramSet {
  name: string;
  version: string;
  packages: string[];
  /** Each program, with the arguments that print the set's version; none where any version will do. */
  programs: Record<string, string[] | undefined>;
}

/** "1.31" means the pinned 1.31.x; a full version is taken as it is. */
export function pinned(versions: string[], wanted: string | undefined): string {
  if (!wanted) return versions[0]!;
  const version = versions.find((known) => known.startsWith(`${wanted}.`)) ?? wanted;
  if (/^\d+\.\d+\.\d+$/.test(version)) return version;
  throw new Error(`Unknown version "${wanted}": choose one of ${versions.join(", ")}`);
}

export const kubernetesVersion = (): string => pinned(KUBERNETES_VERSIONS, process.env.SLIPWAY_KUBERNETES);
export const ansibleVersion = (): string => pinned(ANSIBLE_VERSIONS, process.env.SLIPWAY_ANSIBLE);

/** The folders that hold etcd, the control plane and kubectl. */
export function kubernetesPath(version = kubernetesVersion()): Promise<string[]> {
  return locate({
    name: "kubernetes",
    version,
    packages: [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd=3.4.16"],
    programs: {
      etcd: undefined,
      "kube-apiserver": ["--version"],
      "kube-controller-manager": ["--version"],
      "kube-scheduler": ["--version"],
      kubectl: ["version", "--client"],
    },
  });
}

/** The folders that hold Ansible. The newest pinned version comes with ansible-lint and kubernetes.core. */
export function ansiblePath(version = ansibleVersion()): Promise<string[]> {
  return locate({
    name: "ansible",
    version,
    packages: [`ansible-core=${version}`, ...(ANSIBLE_EXTRAS[version] ?? [])],
    programs: {
      "ansible-playbook": ["--version"],
      "ansible-doc": undefined,
      "ansible-galaxy": undefined,
      ...(version === ANSIBLE_VERSIONS[0] && { "ansible-lint": undefined }),
    },
  });
}

export function which(
  program: string,
  folders = (process.env.PATH ?? "").split(delimiter),
): string | undefined {
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

async function locate(set: ProgramSet): Promise<string[]> {
  const found = onPath(set);
  if (found) return found;
  const cache = process.env.SLIPWAY_CACHE || process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const prefix = join(cache, "slipway", `${set.name}-${set.version}`);
  if (!isInstalled(set, prefix)) {
    const release = await takeLock("install");
    try {
      if (!isInstalled(set, prefix)) install(set, prefix);
    } finally {
      release();
    }
  }
  return [join(prefix, "bin")];
}

function onPath(set: ProgramSet): string[] | undefined {
  const programs = Object.entries(set.programs).map(([name, args]) => ({ path: which(name), args }));
  if (programs.some(({ path }) => !path)) return undefined;
  const minor = new RegExp(`(v|core )${set.version.replace(/\.(\d+)\.\d+$/, "\\.$1\\.")}`);
  const fits = programs.every(
    ({ path, args }) => !args || minor.test(spawnSync(path!, args, { encoding: "utf8" }).stdout ?? ""),
  );
  return fits ? [...new Set(programs.map(({ path }) => dirname(path!)))] : undefined;
}

/** conda writes the history when a transaction ends, so an interrupted install has none. */
function isInstalled(set: ProgramSet, prefix: string): boolean {
  const history = join(prefix, "conda-meta", "history");
  if (!existsSync(history) || !/^\+/m.test(readFileSync(history, "utf8"))) return false;
  const records = readdirSync(dirname(history));
  return (
    set.packages.every((spec) => records.some((record) => record.startsWith(spec.replace("=", "-")))) &&
    Object.keys(set.programs).every((program) => existsSync(join(prefix, "bin", program)))
  );
}

function install(set: ProgramSet, prefix: string): void {
  const installer = ["micromamba", "mamba", "conda"].map((name) => which(name)).find(Boolean);
  if (!installer) {
    throw new Error(
      `The sandbox needs ${set.name} ${set.version}. Either put ${Object.keys(set.programs).join(", ")} on PATH, ` +
        "or install micromamba, mamba or conda, with which it fetches them from conda-forge.",
    );
  }
  console.error(`Installing ${set.packages.join(" ")} into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(dirname(prefix), { recursive: true });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"];
  execFileSync(installer, [...args, ...set.packages], { stdio: ["ignore", 2, 2] });
}
