import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createAuthority, expect, temporaryFolder, test, type Manifest } from "../../support/index.ts";
import { Host, NO_LINUX } from "../recipes/support/host.ts";
import { confined } from "../recipes/support/play.ts";

const { cert, key } = createAuthority(temporaryFolder());
const VALID = readFileSync(cert, "utf8");
const EXPIRED = execFileSync("openssl", ["x509", "-in", cert, "-signkey", key, "-days", "0"], {
  encoding: "utf8",
  stdio: "pipe",
});
const CONFIG = "var/lib/kubelet/config.yaml";
const CLIENT = "var/lib/kubelet/pki/kubelet-client-current.pem";
const SECRET = "K10-a-token";

const kubeadm = () =>
  new Host()
    .write(CONFIG, "kind: KubeletConfiguration\n")
    .write("etc/kubernetes/kubelet.conf", `    client-certificate: /${CLIENT}\n`)
    .write(CLIENT, VALID + readFileSync(key, "utf8"));

const k3s = () => new Host().write("etc/rancher/k3s/config.yaml", `token: ${SECRET}\n`);

function onCgroupV1(host: Host): Host {
  const table = [
    "24 1 8:2 / / rw - ext4 /dev/sda2 rw",
    "32 24 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu",
  ];
  return host.write("table", `${table.join("\n")}\n`).set({ slipway_mountinfo_path: host.path("table") });
}

const inContainer = (host: Host) =>
  host
    .write("table", "24 1 0:50 / / rw - overlay overlay rw\n")
    .set({ slipway_mountinfo_path: host.path("table") });

const flagged = (file: string, flag: string) => kubeadm().write(file, `KUBELET_EXTRA_ARGS="${flag}"\n`);
const etcdAt = (version: string) => ({ version, labels: { "node-role.kubernetes.io/etcd": "true" } });

test.skipIf(NO_LINUX)(
  "--check names each host that would not start, and passes those put right",
  async ({ cluster }) => {
    const pause = "--pod-infra-container-image=pause:3.10";
    const faulty = {
      cgroup: onCgroupV1(kubeadm()),
      flag: flagged("etc/default/kubelet", pause),
      gate: kubeadm().write(CONFIG, "featureGates:\n  SizeMemoryBackedVolumes: true\n"),
      runtime: kubeadm(),
      etcd: k3s(),
      container: inContainer(kubeadm()),
      client: kubeadm().write(CLIENT, EXPIRED),
      server: kubeadm().write("etc/kubernetes/pki/apiserver.crt", EXPIRED),
    };
    const sound = {
      "cgroup-allowed": onCgroupV1(kubeadm()).write(CONFIG, "failCgroupV1: false\n"),
      "flag-accepted": flagged("etc/default/kubelet", pause),
      "flag-fixed": flagged("var/lib/kubelet/kubeadm-flags.env", pause),
      "gate-kept": kubeadm().write(CONFIG, "featureGates:\n  InPlacePodVerticalScaling: true\n"),
      "runtime-fixed": kubeadm().set({ slipway_upgrade_fixes: ["runtime"] }),
      "etcd-safe": k3s().write("etc/kubernetes/pki/apiserver.crt", EXPIRED),
      "container-accepted": inContainer(kubeadm()),
      seen: kubeadm(),
      unreadable: kubeadm().write("etc/kubernetes/kubelet.conf", "    client-certificate: /gone.pem\n"),
    };
    const specs: Manifest = { etcd: etcdAt("v1.33.7+k3s1"), "etcd-safe": etcdAt("v1.33.7+k3s3") };
    await Promise.all(
      Object.entries({ ...faulty, ...sound }).map(async ([name, host]) => {
        await cluster.node({ name, ...specs[name] });
        host.set({ ...cluster.hostVars(name), ...host.vars });
        const containerRuntimeVersion = `containerd://${name.startsWith("runtime") ? "1.7.28" : "2.1.5"}`;
        const status = { nodeInfo: { containerRuntimeVersion } };
        await cluster.api.patch(`/api/v1/nodes/${name}/status`, { status }, "strategic-merge");
      }),
    );
    for (const on of ["container", "container-accepted", "seen"]) {
      await cluster.pvc({ name: on, volume: await cluster.pv({ name: on, type: "nfs" }) });
      await cluster.pod({ on, claims: [on] });
    }
    // The one target that has every need. It is too far ahead of the sandbox, which is beside the point.
    const options = {
      check: true,
      args: ["-vvv"],
      tasks: [
        { vars: { slipway_upgrade_fixes: ["kubeadm-flags"] }, block: [{ "ansible.builtin.raw": "true" }] },
      ],
      vars: {
        slipway_target_version: "v1.38.0",
        slipway_accept: [
          "VersionSkew",
          "QuorumAtRisk",
          "WillNotStart:flag-accepted/kubelet-flags",
          "NotChecked:container-accepted/mount-table",
        ],
        slipway_drain: { delete_options: { force: true } },
      },
    };
    const contents = () => Object.values({ ...faulty, ...sound }).map((host) => host.contents());
    const before = contents();

    const check = (hosts: Record<string, Host>) =>
      confined(hosts, options, (all) => cluster.runPlaybook(all));
    // A run shows five causes of a code.
    const { client, server, ...others } = faulty;
    const [first, second, passed] = await Promise.all([
      check(others),
      check({ client, server }),
      check(sound),
    ]);

    const refused = first.output + second.output;
    expect([first.status, second.status], refused).toEqual([2, 2]);
    for (const line of [
      /Node cgroup: it uses cgroup v1.*failCgroupV1: false.*add WillNotStart:cgroup-v1 to slipway_accept/,
      /Node flag: \/etc\/default\/kubelet gives the kubelet --pod-infra-container-image, which 1.35 has removed/,
      /Node gate: .*config.yaml sets the feature gate SizeMemoryBackedVolumes=true/,
      /Node runtime: it runs containerd 1.7.28, and v1.38.0 needs 2.0/,
      /Node etcd: .*etcd 3.5.26.*first upgrade every server to v1.33.7\+k3s3/,
      /Node container: its mount table shows no volume.*slipway_mountinfo_path/,
      /Node client: the certificate in .*kubelet-client-current.pem expired/,
      /Node server: the certificate in .*apiserver.crt expired.*kubeadm certs renew/,
    ])
      expect(refused).toMatch(line);
    expect(passed.status, passed.output).toBe(0);
    expect(passed.output).toMatch(/NotChecked: Node unreadable: \/gone.pem could not be read/);
    expect(passed.output).toMatch(/NotChecked: Version v1.38.0: .*could not check/);
    expect(refused + passed.output).not.toMatch(new RegExp(`${SECRET}|PRIVATE KEY`));
    expect([await cluster.audit.writes(), contents()]).toEqual([[], before]);
  },
);
