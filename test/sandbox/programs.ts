import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync } from "node:fs";
import { homedir, userInfo } from "node:os";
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

/** Programs that only some tests need. Each set has its own folder in the cache. */
const TOOLS = {
  prometheus: { version: "2.34.0", packages: ["prometheus=2.34.0"], programs: ["prometheus"] },
  openssh: { version: "10.5p1", packages: ["openssh=10.5p1"], programs: ["ssh", "sshd", "ssh-keygen"] },
  etcdctl: { version: "3.4.16", packages: ["etcd=3.4.16"], programs: ["etcdctl"] },
  // The package names none of the libraries that it needs.
  firefox: {
    version: "157.0",
    packages: ["firefox=157.0", "gtk3", "alsa-lib", "dbus", "nss"],
    programs: ["firefox"],
  },
  curl: { version: "8", packages: ["curl=8"], programs: ["curl"] },
  procps: { version: "4", packages: ["procps-ng=4"], programs: ["ps"] },
  ruff: { version: "0.16.9", packages: ["ruff=0.16.9"], programs: ["ruff"] },
  shellcheck: { version: "0.11.0", packages: ["shellcheck=0.11.0"], programs: ["shellcheck"] },
  // Its Python must know the syntax of Ansible's source.
  mypy: { version: "1.20.0", packages: ["mypy=1.20.0", "python=3.14"], programs: ["mypy"] },
};

/** The folder that holds these programs from conda-forge, which are installed into the cache if need be. */
export function toolFolder(name: keyof typeof TOOLS): Promise<string> {
  const { programs, ...tool } = TOOLS[name];
  return cached({ name, ...tool, programs: Object.fromEntries(programs.map((one) => [one, undefined])) });
}

/** Debian's packages of programs that conda-forge lacks. Each comes with the dependencies that the machine lacks. */
const DEBIAN_PACKAGES = ["prometheus-alertmanager", "haproxy"] as const;

/** The folder that stands for / in an unpacked Debian package. Undefined where there is no apt. Needs no root. */
export async function debianPackage(name: (typeof DEBIAN_PACKAGES)[number]): Promise<string | undefined> {
  if (!which("apt-get") || !which("dpkg-deb")) return undefined;
  const folder = cacheFolder(`debian-${name}`);
  await installOnce(
    () => existsSync(folder),
    () => unpack(name, folder),
  );
  return folder;
}

/** Everything that the tests need, so that none of them spends its time limit on a download. A static check installs its own. */
export async function installPrograms(): Promise<void> {
  await kubernetesPath();
  await ansiblePath();
  for (const name of ["prometheus", "openssh", "etcdctl"] as const) await toolFolder(name);
  if (!ownChromium()) await toolFolder("firefox");
  if (!which("curl")) process.env.PATH += delimiter + (await toolFolder("curl"));
  if (!which("ps")) process.env.PATH += delimiter + (await toolFolder("procps"));
  for (const name of DEBIAN_PACKAGES) await debianPackage(name);
}

export function ownChromium(): string | undefined {
  return ["chromium", "chromium-browser", "google-chrome"].map((name) => which(name)).find(Boolean);
}

export function which(
  program: string,
  folders = (process.env.PATH ?? "").split(delimiter),
): string | undefined {
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

async function locate(set: ProgramSet): Promise<string[]> {
  return onPath(set) ?? [await cached(set)];
}

function cacheFolder(name: string): string {
  const cache = process.env.SLIPWAY_CACHE || process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(cache, "slipway", name);
}

async function cached(set: ProgramSet): Promise<string> {
  const prefix = cacheFolder(`${set.name}-${set.version}`);
  await installOnce(
    () => isInstalled(set, prefix),
    () => install(set, prefix),
  );
  return join(prefix, "bin");
}

async function installOnce(isThere: () => boolean, fetch: () => void): Promise<void> {
  if (isThere()) return;
  const release = await takeLock("install");
  try {
    if (!isThere()) fetch();
  } finally {
    release();
  }
}

/** apt gets package lists of its own, since the machine's may be missing, and only root may update them. */
function unpack(name: string, folder: string): void {
  console.error(`Unpacking Debian's ${name} into ${folder}`);
  const work = `${folder}.partial`;
  rmSync(work, { recursive: true, force: true });
  for (const part of ["lists", "archives"]) mkdirSync(join(work, part, "partial"), { recursive: true });
  const settings = [
    `Dir::State::Lists=${work}/lists`,
    `Dir::Cache=${work}`,
    "Debug::NoLocking=true",
    `APT::Sandbox::User=${userInfo().username}`,
  ];
  const apt = ["-qq", ...settings.flatMap((setting) => ["-o", setting])];
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: work, stdio: ["ignore", 2, 2] });
  run("apt-get", ...apt, "update");
  run("apt-get", ...apt, "install", "--download-only", "--reinstall", "--no-install-recommends", name);
  for (const file of readdirSync(join(work, "archives")).filter((file) => file.endsWith(".deb")))
    run("dpkg-deb", "--extract", join("archives", file), "root");
  renameSync(join(work, "root"), folder);
  rmSync(work, { recursive: true });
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
      `The tests need ${set.name} ${set.version}. Either put ${Object.keys(set.programs).join(", ")} on PATH, ` +
        "or install micromamba, mamba or conda, with which they fetch them from conda-forge.",
    );
  }
  console.error(`Installing ${set.packages.join(" ")} into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(dirname(prefix), { recursive: true });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"];
  execFileSync(installer, [...args, ...set.packages], { stdio: ["ignore", 2, 2] });
}
