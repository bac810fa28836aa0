import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { userInfo } from "node:os";
import { delimiter, join } from "node:path";
import type { Manifest } from "../sandbox/api.ts";
import { toolFolder } from "../sandbox/programs.ts";
import { waitFor } from "../sandbox/wait.ts";
import { run, temporaryFolder } from "./process.ts";

export interface Sshd {
  /** With these variables, an inventory host of any name is this server. */
  hostVars: Manifest;
  /** For ansible-playbook. */
  env: NodeJS.ProcessEnv;
  log(): string;
  /** Ends the connections that ControlPersist keeps, and the server. */
  stop(): Promise<void>;
}

/** A loopback port that nothing listens on. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/**
 * As root, sshd wants an account and a folder of its own on the machine. So root runs it in a user namespace,
 * as an ordinary user that only this namespace has.
 */
function asOrdinaryUser(folder: string): { user: string; prefix: string[] } {
  if (process.getuid?.() !== 0) return { user: userInfo().username, prefix: [] };
  writeFileSync(join(folder, "passwd"), `operator:x:1000:1000::${folder}:/bin/sh\n`);
  // With no group named tty, sshd gives a terminal to the user's own group.
  writeFileSync(join(folder, "group"), "operator:x:1000:\n");
  const script = `mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/group" /etc/group &&
    exec unshare --map-user=1000 --map-group=1000 "$@"`;
  return { user: "operator", prefix: ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder] };
}

function isAlive(pid: number): boolean {
  try {
    // A process that has ended stays listed until its parent collects it.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** OpenSSH's sshd on a loopback port, with keys made for it. `path` goes first on its sessions' PATH. */
export async function startSshd(path: string[] = []): Promise<Sshd> {
  const [programs, port, folder] = [await toolFolder("openssh"), await freePort(), temporaryFolder()];
  const file = (name: string): string => join(folder, name);
  const write = (name: string, ...lines: string[]): void =>
    writeFileSync(file(name), `${lines.join("\n")}\n`);
  const { user, prefix } = asOrdinaryUser(folder);
  for (const key of ["host", "user"])
    await run(join(programs, "ssh-keygen"), ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  mkdirSync(file("sockets"));
  write("known_hosts", `sandbox ${readFileSync(file("host.pub"), "utf8")}`);
  write(
    "ssh_config",
    ...["HostName 127.0.0.1", `Port ${port}`, `User ${user}`, `IdentityFile ${file("user")}`],
    ...["IdentitiesOnly yes", "IdentityAgent none", "HostKeyAlias sandbox"],
    `UserKnownHostsFile ${file("known_hosts")}`,
  );
  write(
    "sshd_config",
    ...[
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${file("host")}`,
      `AuthorizedKeysFile ${file("user.pub")}`,
    ],
    ...["AuthenticationMethods publickey", "DisableForwarding yes", "PermitUserRC no", "StrictModes no"],
    ...["PidFile none", "LogLevel VERBOSE", "Subsystem sftp internal-sftp"],
    `SetEnv HOME=${folder} PATH=${[...path, "/usr/bin", "/bin"].join(delimiter)}`,
  );
  const [program, ...args] = [...prefix, join(programs, "sshd"), "-D", "-e", "-f", file("sshd_config")];
  const server = run(program, args);
  await server.waitForOutput("Server listening");

  const endConnection = async (socket: string): Promise<void> => {
    const order = (word: string) =>
      run(join(programs, "ssh"), ["-F", file("ssh_config"), "-S", socket, "-O", word, "sandbox"]);
    const pid = Number(/pid=(\d+)/.exec((await order("check")).stderr)?.[1]);
    await order("exit");
    await waitFor(`the ssh process ${pid} to end`, () => !isAlive(pid));
  };
  return {
    hostVars: {
      ansible_connection: "ssh",
      ansible_ssh_executable: join(programs, "ssh"),
      ansible_sftp_executable: join(programs, "sftp"),
      ansible_ssh_transfer_method: "sftp",
      ansible_ssh_common_args: `-F ${file("ssh_config")}`,
    },
    env: { ANSIBLE_SSH_CONTROL_PATH_DIR: file("sockets") },
    log: server.output,
    stop: async () => {
      const sockets = readdirSync(file("sockets")).map((name) => join(file("sockets"), name));
      await Promise.all(sockets.map(endConnection)).finally(server.kill);
    },
  };
}
