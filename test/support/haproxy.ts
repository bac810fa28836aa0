import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { debianPackage } from "../sandbox/programs.ts";
import { eventually } from "../sandbox/wait.ts";
import type { Cluster } from "./cluster.ts";
import { run, temporaryFile, temporaryFolder } from "./process.ts";

const unpacked = await debianPackage("haproxy");

/** False where there is no apt. */
export const hasHaproxy = unpacked !== undefined;

export interface Haproxy {
  /** The path of its runtime API. */
  socket: string;
  ask(command: string): Promise<string>;
  /** By "BACKEND/SERVER": UP, DOWN, DRAIN, MAINT and so on. */
  states(): Promise<Record<string, string>>;
}

/** Debian's HAProxy, as a plain process, with these `listen` sections. Like a cloud's balancer, it retries nothing. */
export async function startHaproxy(cluster: Cluster, sections: string[]): Promise<Haproxy> {
  if (!unpacked) throw new Error("HAProxy is unpacked from Debian's package, which needs apt");
  const socket = join(temporaryFolder(), "admin.sock");
  const config = [
    `global\n  stats socket ${socket} level admin\n  nbthread 1\n  maxconn 1000`,
    "defaults\n  mode tcp\n  balance roundrobin\n  retries 0",
    ...["connect", "client", "server", "check"].map((what) => `  timeout ${what} 5s`),
    ...sections,
  ];
  const libraries = join(unpacked, "usr/lib");
  const LD_LIBRARY_PATH = readdirSync(libraries)
    .map((folder) => join(libraries, folder))
    .join(":");
  const args = ["-db", "-f", temporaryFile("haproxy.cfg", `${config.join("\n")}\n`)];
  const running = run(join(unpacked, "usr/sbin/haproxy"), args, { env: { LD_LIBRARY_PATH } });
  cluster.onClose(() => running.kill());

  const ask = (command: string) => text(connect(socket).end(`${command}\n`));
  const states = async () => {
    const [head, ...rows] = (await ask("show stat -1 4 -1"))
      .trim()
      .split("\n")
      .map((line) => line.split(","));
    return Object.fromEntries(rows.map((row) => [`${row[0]}/${row[1]}`, row[head!.indexOf("status")]!]));
  };
  await eventually(states).catch(() =>
    Promise.reject(new Error(`HAProxy did not start: ${running.output()}`)),
  );
  return { socket, ask, states };
}
