import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { Manifest } from "../../../sandbox/api.ts";
import { ansiblePath, which } from "../../../sandbox/programs.ts";
import { temporaryFolder } from "../../../support/process.ts";
import { sha256 } from "./mirror.ts";

/** The only real programs on a host's PATH. None of them installs, restarts or reboots. */
const TOOLS =
  "awk cat chmod cp cut date df dirname du env find grep head ls mkdir mktemp mv od paste rm sed sh sha256sum sleep tail timeout tr wc";

export const NO_LINUX = process.platform !== "linux";

const python = which("python3", await ansiblePath()) ?? which("python3");

/** Its units restart as the file `restart` says: at once, "slowly", "never" (the job hangs), or "failing". */
const SYSTEMCTL = `
how=$(cat "$ROOT/restart" 2>/dev/null)
case "$1 $2" in
  "restart --no-block") echo 0 >"$ROOT/../polls" && { [ ! -e "$ROOT/../on-restart" ] || . "$ROOT/../on-restart"; } ;;
  restart*) [ "$how" != never ] || sleep 600 ;;
  "show --property=LoadState") [ -e "$ROOT/no-units" ] && echo LoadState=not-found || echo LoadState=loaded ;;
  "show --property=UnitFileState") echo "UnitFileState=$(cat "$ROOT/units/$3" 2>/dev/null)" ;;
  "show --property=ExecStart") echo "ExecStart=$(cat "$ROOT/exec-start" 2>/dev/null)" ;;
  "show --property=ActiveState") [ "$how" = failing ] && echo ActiveState=failed || echo ActiveState=active ;;
  "show --property=Job")
    polls=$(($(cat "$ROOT/../polls") + 1)) && echo $polls >"$ROOT/../polls"
    case $how$polls in never* | slowly[12]) echo Job=17 ;; *) echo Job= ;; esac ;;
esac`;

/**
 * A machine in a temporary folder. `root` stands for /, and every module runs with `bin` as its whole PATH,
 * whatever the play, because the host's Python interpreter sets it.
 */
export class Host {
  readonly folder = temporaryFolder();
  readonly root = join(this.folder, "root");
  readonly bin = join(this.folder, "bin");
  readonly vars: Manifest = {
    ansible_python_interpreter: join(this.folder, "python"),
    slipway__root: this.root,
    slipway_become: false,
    // Ansible also refuses to reboot over a local connection.
    slipway_reboot_command: join(this.bin, "reboot"),
  };

  constructor() {
    for (const folder of [this.bin, this.path("run"), this.path("tmp"), this.path("var/cache")])
      mkdirSync(folder, { recursive: true });
    for (const tool of TOOLS.split(" ")) symlinkSync(which(tool)!, join(this.bin, tool));
    const interpreter = `#!/bin/sh\nPATH='${this.bin}' TMPDIR='${this.path("tmp")}' exec '${python}' "$@"\n`;
    writeFileSync(this.vars.ansible_python_interpreter, interpreter, { mode: 0o755 });
    this.program("systemctl", SYSTEMCTL).program("uname", "echo x86_64");
    for (const name of ["reboot", "shutdown"]) this.program(name, "");
  }

  /** The text of a stand-in, which logs its call and can read $ROOT. */
  standIn(name: string, script: string): string {
    return `#!/bin/sh\nROOT='${this.root}'\necho "$STAGE: ${name} $*" >>'${this.folder}/log'\n${script}\n`;
  }

  program(name: string, script: string): this {
    if (TOOLS.split(" ").includes(name)) throw new Error(`${name} is a link to the real program`);
    writeFileSync(join(this.bin, name), this.standIn(name, script), { mode: 0o755 });
    return this;
  }

  onRestart(script: string): this {
    return this.write("../on-restart", script);
  }

  set(vars: Manifest): this {
    Object.assign(this.vars, vars);
    return this;
  }

  path(file: string): string {
    return join(this.root, file);
  }

  write(file: string, content: string | Buffer = "", mode = 0o644): this {
    mkdirSync(dirname(this.path(file)), { recursive: true });
    writeFileSync(this.path(file), content, { mode });
    return this;
  }

  read(file: string): string | undefined {
    return existsSync(this.path(file)) ? readFileSync(this.path(file), "utf8") : undefined;
  }

  /** The calls of stand-ins that match, each as "STAGE: COMMAND", with paths as the host sees them. */
  calls(pattern: RegExp): string[] {
    const lines = (this.read("../log") ?? "").replaceAll(this.root, "").split("\n");
    return lines.filter((line) => pattern.test(line));
  }

  /** Every file with its checksum. */
  contents(folder = ""): Record<string, string> {
    const files = readdirSync(this.path(folder), { recursive: true, encoding: "utf8" });
    const sumOf = (path: string) => (statSync(path).isFile() ? sha256(readFileSync(path)) : "folder");
    return Object.fromEntries(files.map((file) => [file, sumOf(join(this.root, folder, file))]));
  }
}
