import { copyFileSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createAuthority, issueCertificate } from "../../sandbox/certificates.ts";
import { freePorts, Processes } from "../../sandbox/processes.ts";
import { kubernetesPath, toolFolder } from "../../sandbox/programs.ts";
import { run, temporaryFolder } from "../../support/process.ts";
import { Host, NO_LINUX } from "./support/host.ts";
import { manifestOf } from "./support/kubeadm-host.ts";
import { CONTROL, failuresOf, FIRST, like, runRecipe } from "./support/play.ts";

const folder = temporaryFolder();
const ETCDCTL = join(await toolFolder("etcdctl"), "etcdctl");
const processes = new Processes(folder, await kubernetesPath());
const authority = createAuthority(folder);
const pair = issueCertificate(folder, authority, { name: "etcd", altNames: ["IP:127.0.0.1"] });
const vars = { slipway_target_version: "v1.34.3", slipway_kubeadm_repository: "" };
const BEFORE_THE_DRAIN = ["preflight", "prepare"];
let endpoint: string;

const etcdctl = (url: string, ...args: string[]) =>
  run(ETCDCTL, [
    "--endpoints",
    url,
    "--cacert",
    authority.cert,
    "--cert",
    pair.cert,
    "--key",
    pair.key,
    ...args,
  ]);

async function startEtcd(name: string): Promise<string> {
  const [client, peer] = await freePorts(2);
  const url = `https://127.0.0.1:${client}`;
  const tls = {
    "cert-file": pair.cert,
    "key-file": pair.key,
    "trusted-ca-file": authority.cert,
    "client-cert-auth": true,
  };
  const urls = {
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": `http://127.0.0.1:${peer}`,
  };
  processes.launch(name, { "data-dir": join(folder, name), ...tls, ...urls }, "etcd");
  await processes.awaitUp(name, async () => (await etcdctl(url, "endpoint", "health")).status === 0);
  return url;
}

/** A control-plane node with stacked etcd. Its packages and kubeadm are stand-ins. */
function member(role = FIRST, url = endpoint): Host {
  const host = new Host().set(role).program("dnf", "").program("kubeadm", "echo v1.34.3");
  const pki = host
    .write("etc/kubernetes/pki/etcd/ca.crt")
    .write("var/lib/etcd/db")
    .path("etc/kubernetes/pki/etcd");
  copyFileSync(authority.cert, `${pki}/ca.crt`);
  copyFileSync(pair.cert, `${pki}/healthcheck-client.crt`);
  copyFileSync(pair.key, `${pki}/healthcheck-client.key`);
  const flags = {
    "data-dir": host.path("var/lib/etcd"),
    "listen-client-urls": `${url},https://127.0.0.1:1`,
    "peer-trusted-ca-file": "/absent",
    "trusted-ca-file": `${pki}/ca.crt`,
  };
  return host.write("etc/kubernetes/manifests/etcd.yaml", manifestOf("etcd", "etcd:3", flags));
}
const withEtcdctl = (host: Host) => host.program("etcdctl", `exec ${ETCDCTL} "$@"`);

describe.skipIf(NO_LINUX)("kubeadm's snapshot with real etcd and etcdctl", () => {
  beforeAll(async () => void (endpoint = await startEtcd("etcd")), 120_000);
  afterAll(() => Promise.all(["etcd", "restored"].map((name) => processes.kill(name))));

  test("the first control-plane node takes it, a resumed roll keeps it, and it restores", async () => {
    await etcdctl(endpoint, "put", "state", "before the upgrade");
    const crictl = `case $1 in ps) echo 4f2a ;; exec) shift 3 && exec ${ETCDCTL} "$@" ;; esac`;
    const hosts = {
      toolless: member(CONTROL),
      second: withEtcdctl(member(CONTROL)),
      first: member().program("crictl", crictl),
    };

    const { first, second, toolless } = await runRecipe("kubeadm", hosts, { stages: BEFORE_THE_DRAIN, vars });

    expect(first).toMatchObject({
      failure: "",
      warnings: [],
      snapshot: like(/slipway\/etcd\/slipway-v1.34.3-\w+\.db$/),
    });
    expect([second, toolless]).toMatchObject(Array(2).fill({ failure: "", snapshot: "" }));
    expect(statSync(first.snapshot).mode & 0o077).toBe(0);
    expect(readdirSync(hosts.first.path("var/lib/etcd"))).toEqual(["db"]);

    await etcdctl(endpoint, "put", "state", "half upgraded");
    hosts.first.set({ slipway_node: { ...FIRST.slipway_node, resumed: true } });
    const resumed = await runRecipe("kubeadm", { first: hosts.first }, { stages: BEFORE_THE_DRAIN, vars });

    expect(resumed.first.snapshot).toBe(first.snapshot);
    expect(readdirSync(dirname(first.snapshot))).toHaveLength(1);
    expect(hosts.first.calls(/upgrade plan/)).toHaveLength(1);
    const restore = await run(ETCDCTL, [
      "snapshot",
      "restore",
      first.snapshot,
      "--data-dir",
      join(folder, "restored"),
    ]);
    expect(restore.status, restore.stderr).toBe(0);
    const stored = await etcdctl(await startEtcd("restored"), "get", "state", "--print-value-only");
    expect(stored.stdout).toBe("before the upgrade\n");
  });

  test("where none can be taken, the preflight stops if the hosts hold the datastore", async () => {
    const [closed] = await freePorts(1);
    const external = () => new Host().set(FIRST).program("dnf", "").program("kubeadm", "");
    const down = () =>
      withEtcdctl(member(FIRST, `https://127.0.0.1:${closed}`)).set({ slipway_restart_timeout: 1 });
    const hosts = {
      external: external(),
      required: external().set({ slipway_etcd_backup: true }),
      toolless: member(),
      down: down(),
      full: withEtcdctl(member()).set({ slipway_etcd_backup_dir: "/proc/full" }),
      unwanted: member().set({ slipway_etcd_backup: false }),
      typo: member().set({ slipway_etcd_backup: "allways" }),
    };
    const contents = () => Object.values(hosts).map((host) => host.contents());
    const before = contents();
    const options = { stages: ["preflight"], check: true, vars };
    const resumed = down().set({ slipway_node: { ...FIRST.slipway_node, resumed: true } });

    const [outcomes, repair] = await Promise.all([
      runRecipe("kubeadm", hosts, options),
      runRecipe("kubeadm", { resumed }, options),
    ]);

    expect(failuresOf(outcomes)).toEqual({
      required: like(/holds no datastore/),
      toolless: like(/neither etcdctl nor crictl.*set slipway_etcd_backup to false/),
      down: like(/etcd was not reached/),
      full: like(/has 0 MiB free/),
      typo: like(/must be auto, true or false/),
    });
    expect(outcomes.external.warnings).toEqual([like(/no snapshot .* can be taken.*external/)]);
    expect(outcomes.unwanted.warnings).toEqual([]);
    expect(repair.resumed).toMatchObject({ failure: "", warnings: [like(/etcd was not reached/)] });
    expect(contents()).toEqual(before);
  });

  test("a snapshot that was cut short stops the roll, and is not kept", async () => {
    const cut = `${ETCDCTL} "$@" || exit\nfor last; do :; done\n[ ! -f "$last" ] || { head -c -512 "$last" >"$last.cut"; mv "$last.cut" "$last"; }`;
    const host = member().program("etcdctl", cut);

    const outcomes = await runRecipe("kubeadm", { host }, { stages: BEFORE_THE_DRAIN, vars });

    expect(outcomes.host).toMatchObject({
      snapshot: "",
      failure: like(/^prepare: .*was damaged/),
    });
    expect(readdirSync(host.path("var/lib/slipway/etcd"))).toEqual([]);
  });
});
