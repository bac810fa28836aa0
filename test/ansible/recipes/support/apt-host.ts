import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { which } from "../../../sandbox/programs.ts";
import { run } from "../../../support/process.ts";
import { Host } from "./host.ts";
import { debOf, type Packages } from "./mirror.ts";
import type { SigningKey } from "./openpgp.ts";

export const NO_APT = !["apt-get", "dpkg", "dpkg-deb"].every((program) => which(program));

const FOLDERS = [
  ...["apt.conf.d", "preferences.d", "sources.list.d"].map((name) => `etc/apt/${name}`),
  ...["lib/apt/lists/partial", "cache/apt/archives/partial", "log/apt"].map((name) => `var/${name}`),
  ...["info", "updates"].map((name) => `var/lib/dpkg/${name}`),
];

/** A host with the real apt and dpkg, which know only its root. */
export class AptHost extends Host {
  constructor(installed: Packages, key: SigningKey) {
    super();
    for (const folder of FOLDERS) mkdirSync(this.path(folder), { recursive: true });
    const path = `${this.bin}:/usr/bin:/bin`;
    const settings = {
      Dir: `${this.root}/`,
      "Dir::State::status": this.path("var/lib/dpkg/status"),
      "Dir::Bin::dpkg": join(this.bin, "dpkg"),
      "DPkg::Path": path,
      "APT::Sandbox::User": userInfo().username,
      "Acquire::Retries": "0",
      "Acquire::http::Proxy": "DIRECT",
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name} "${value}";\n`);
    this.write("../apt.conf", lines.join("")).write("var/lib/dpkg/status").write("key.gpg", key.keyring);
    // Without its settings, apt would go on with this machine's.
    const confined = `export APT_CONFIG="$ROOT/../apt.conf" PATH='${path}'\n[ -s "$APT_CONFIG" ] || exit 99`;
    for (const name of ["apt-get", "apt-mark", "apt-config"])
      this.program(name, `${confined}\nexec ${which(name)} "$@"`);
    const options = `--root="$ROOT" --log="$ROOT/var/log/dpkg.log" --force-not-root,bad-path,unsafe-io`;
    this.program("dpkg", `${confined}\nexec ${which("dpkg")} ${options} "$@"`);
    this.requireConfinement();
    this.call("dpkg", "--install", ...Object.entries(installed).map((entry) => debOf(...entry)));
  }

  private requireConfinement(): void {
    const places = [
      "State::status",
      "State::Lists",
      "Cache::Archives",
      "Etc::SourceParts",
      "Etc::Parts",
      "Log",
    ];
    const answers = this.call("apt-config", "shell", ...places.flatMap((name) => ["x", `Dir::${name}/f`]));
    const inside = answers.split("\n").filter((line) => line.startsWith(`x='${this.root}/`));
    if (inside.length < places.length || this.call("dpkg", "--get-selections") !== "")
      throw new Error(`apt or dpkg would reach this machine's own packages:\n${answers}`);
  }

  call(program: string, ...args: string[]): string {
    return execFileSync(join(this.bin, program), args, { encoding: "utf8", stdio: "pipe" });
  }

  /** In one-line form, or deb822 if the name ends in .sources. */
  source(name: string, url: string): this {
    const key = this.path("key.gpg");
    const text = name.endsWith(".sources")
      ? `Types: deb\nURIs: ${url}\nSuites: /\nSigned-By: ${key}\n`
      : `deb [signed-by=${key}] ${url} /\n`;
    return this.write(`etc/apt/sources.list.d/${name}`, text);
  }

  hold(...names: string[]): this {
    this.call("apt-mark", "hold", ...names);
    return this;
  }

  refresh() {
    return run(join(this.bin, "apt-get"), ["update"]);
  }

  versionOf(name: string): string | undefined {
    return this.read(`usr/share/${name}/version`);
  }

  /** Takes a lock as apt and dpkg do, and gives what releases it. */
  async lock(file: string): Promise<() => void> {
    const script =
      "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()";
    const holder = spawn(this.vars.ansible_python_interpreter, ["-c", script, this.path(file)]);
    await once(holder.stdout, "data");
    return () => void holder.stdin.end();
  }
}
