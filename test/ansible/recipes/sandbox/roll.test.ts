import { createHash } from "node:crypto";
import { onTestFinished } from "vitest";
import { expect, test, waitFor, type Cluster, type PlaybookOptions } from "../../../support/index.ts";
import { NO_ALERTMANAGER, startAlertmanager } from "../support/alertmanager.ts";
import { AptHost, NO_APT } from "../support/apt-host.ts";
import type { Host } from "../support/host.ts";
import {
  KUBEADM_VERSION,
  kubeadmHost,
  manifestOf,
  packagesAt,
  repositoryOf,
} from "../support/kubeadm-host.ts";
import { Mirror } from "../support/mirror.ts";
import { confined } from "../support/play.ts";
import { receiver } from "../support/receiver.ts";

const mirror = await Mirror.start();

function roll(cluster: Cluster, hosts: Record<string, Host>, options: PlaybookOptions) {
  for (const [name, host] of Object.entries(hosts)) host.set(cluster.hostVars(name));
  return confined(hosts, options, (all) => cluster.runPlaybook(all));
}

test.skipIf(NO_APT)("of 12 hosts, the 3 that need patches are drained", async ({ cluster }) => {
  const nodes: string[] = await cluster.nodes(12);
  const behind = [nodes[1]!, nodes[6]!, nodes[11]!];
  const url = mirror.publish("/os/", { tool: "2" });
  const hostOf = (name: string) =>
    new AptHost({ tool: behind.includes(name) ? "1" : "2" }, mirror.key)
      .source("os.list", url)
      .write("etc/kernel/postinst.d/unattended-upgrades");
  const hosts = Object.fromEntries(nodes.map((name) => [name, hostOf(name)]));
  await Promise.all(nodes.map((on) => cluster.pod({ name: `on-${on}`, on })));
  const vars = {
    slipway_upgrade_tasks: "recipes/os_patch.yml",
    slipway_skip_patched: true,
    slipway_reboot: "if_needed",
    slipway_max_unavailable: 3,
    slipway_drain: { delete_options: { force: true } },
  };

  const { status, output } = await roll(cluster, hosts, { vars });

  expect(status, output).toBe(0);
  const left = (await cluster.list("Pod")).map(({ spec }) => spec.nodeName);
  expect(nodes.filter((name) => !left.includes(name))).toEqual(behind);
  expect(nodes.filter((name) => hosts[name]!.calls(/dist-upgrade -y/).length > 0)).toEqual(behind);
  expect(Object.values(hosts).map((host) => host.versionOf("tool"))).toEqual(Array(12).fill("2"));
  expect((await cluster.list("Node")).filter(({ spec }) => spec.unschedulable)).toEqual([]);
});

test.skipIf(NO_APT || NO_ALERTMANAGER)(
  "kubeadm on one control-plane node whose components are behind: a failure lifts the silence, and a rerun keeps the snapshot",
  async ({ cluster }) => {
    const [version, old] = [cluster.sandbox.version, `1.${cluster.minor - 1}.0`];
    const first = await cluster.node({ controlPlane: true, version: `v${version}` });
    const second = await cluster.node({ controlPlane: true, version: `v${old}` });
    const running = (at: string) => ({ containers: [{ name: "main", image: `kube-apiserver:v${at}` }] });
    const labels = { component: "kube-apiserver", tier: "control-plane" };
    const [server] = await Promise.all(
      [first, second].map((on) =>
        cluster.mirrorPod({
          on,
          name: `kube-apiserver-${on}`,
          namespace: "kube-system",
          labels,
          podSpec: running(old),
        }),
      ),
    );
    const alertmanager = await startAlertmanager();
    onTestFinished(alertmanager.stop);
    const chat = await receiver();
    mirror.publish(repositoryOf(version), packagesAt(version));
    const hosts = { [first]: kubeadmHost(mirror, old), [second]: kubeadmHost(mirror, old) };
    const host = hosts[first]!;
    const apply = (script: string) =>
      host.program("kubeadm", `${KUBEADM_VERSION}\n[ "$2" != apply ] || { ${script}; }`);
    host
      .write("snapshot", Buffer.concat([Buffer.from("data"), createHash("sha256").update("data").digest()]))
      .write(
        "etc/kubernetes/manifests/etcd.yaml",
        manifestOf("etcd", "etcd:3", { "data-dir": host.path("run") }),
      )
      .program(
        "etcdctl",
        'case "$*" in *"snapshot save"*) cp "$ROOT/snapshot" "$ROOT/run/slipway-snapshot.db" ;; esac',
      );
    const options = {
      args: ["--limit", first],
      vars: {
        slipway_upgrade_tasks: "recipes/kubeadm.yml",
        slipway_target_version: `v${version}`,
        slipway_alertmanager_url: alertmanager.url,
        slipway_webhook_url: `${chat.url}/200`,
        slipway_silence_labels: ["node"],
        slipway_hooks: {
          before_drain: "hooks/silence.yml",
          after_uncordon: "hooks/lift_silence.yml",
          on_failure: ["hooks/lift_silence.yml", "hooks/webhook.yml"],
          on_finish: "hooks/webhook.yml",
        },
      },
    };
    const states = async () => (await alertmanager.silences()).map(({ status }) => status.state);

    apply("echo 'etcd did not come back' >&2; exit 1");
    const failed = await roll(cluster, hosts, options);

    expect(failed.status, failed.output).not.toBe(0);
    expect(await states(), failed.output).toEqual(["expired"]);
    expect((await cluster.runCli(["status"])).stdout).toContain("exit status 1");

    apply('until [ -e "$ROOT/go" ]; do sleep 0.2; done');
    const resuming = roll(cluster, hosts, options);
    await Promise.race([
      resuming,
      waitFor("the second apply", () => host.calls(/upgrade apply/).length > 1, { timeoutMs: 300_000 }),
    ]);
    const during = await alertmanager.active();
    await cluster.api.patch(cluster.pathOf(server!), { spec: running(version) }, "strategic-merge");
    host.write("go");
    const { status, output } = await resuming;

    expect(status, output).toBe(0);
    expect(chat.received.map(({ body }) => body)).toMatchObject([
      { hook: "on_failure", node: first, text: expect.stringContaining("exit status 1") },
      { hook: "on_finish", state: "failed" },
      { hook: "on_finish", state: "finished" },
    ]);
    expect(during).toHaveLength(1);
    expect(await states()).toEqual(["expired", "expired"]);
    expect(host.calls(/snapshot save|upgrade plan/)).toHaveLength(2);
    expect((await cluster.runCli(["report", "-o", "json"])).stdout).toContain(
      host.path("var/lib/slipway/etcd/slipway-v"),
    );
    expect(hosts[second]!.versionOf("kubeadm")).toBe(`${old}-1.1`);
  },
);
