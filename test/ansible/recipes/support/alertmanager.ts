import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../../../sandbox/api.ts";
import { freePorts, Processes } from "../../../sandbox/processes.ts";
import { debianPackage } from "../../../sandbox/programs.ts";
import { temporaryFolder } from "../../../support/process.ts";

const unpacked = await debianPackage("prometheus-alertmanager");

export const NO_ALERTMANAGER = !unpacked;

/** Debian's build has the path of its templates compiled in. In this copy, that path is relative to the folder. */
function relocate(root: string, folder: string): void {
  const program = readFileSync(join(root, "usr/bin/prometheus-alertmanager"), "latin1");
  const moved = program.replaceAll("/usr/share/prometheus/", ".usr/share/prometheus/");
  writeFileSync(join(folder, "prometheus-alertmanager"), moved, { encoding: "latin1", mode: 0o755 });
  symlinkSync(join(root, "usr"), join(folder, ".usr"));
}

/** The real one, on loopback, with no peers and a receiver that sends nothing. */
export async function startAlertmanager() {
  const folder = temporaryFolder();
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const url = `http://${address}`;
  const ask = async (path: string, init?: RequestInit) => (await fetch(`${url}/api/v2/${path}`, init)).text();
  const post = (path: string, body: unknown) =>
    ask(path, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    });
  const list = async (path: string): Promise<Manifest[]> => JSON.parse(await ask(path));

  writeFileSync(join(folder, "config.yml"), "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
  relocate(unpacked!, folder);
  const processes = new Processes(folder, [folder]);
  const flags = {
    "config.file": join(folder, "config.yml"),
    "storage.path": folder,
    "web.listen-address": address,
    "cluster.listen-address": "",
  };
  processes.launch("prometheus-alertmanager", flags);
  await processes.awaitUp("prometheus-alertmanager", () => list("silences"));
  return {
    url,
    post,
    stop: () => processes.kill("prometheus-alertmanager"),
    silences: () => list("silences"),
    active: async () => (await list("silences")).filter(({ status }) => status.state === "active"),
    /** The names of the alerts that Alertmanager holds back. */
    silenced: async () =>
      (await list("alerts?active=false")).map(({ labels }) => labels.alertname as string).sort(),
  };
}
