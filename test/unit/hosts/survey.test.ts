import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder } from "../../support/process.ts";

/** The lines that the real script prints for a host with these files, without those that only name a file. */
function survey(files: Record<string, string>): string[] {
  const root = temporaryFolder();
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(root + file), { recursive: true });
    writeFileSync(root + file, text);
  }
  const script = join(ROOT, "plugins/plugin_utils/survey.sh");
  const lines = execFileSync("sh", [script, root, ""], { encoding: "utf8" }).split("\n");
  return lines
    .filter((line) => line && !line.includes(" read - "))
    .map((line) => line.replace(/ \/.*\//, " "));
}

const TABLE = "/proc/self/mountinfo";
const pem = (label: string, body: string) => `-----BEGIN ${label}-----\n${body}\n-----END ${label}-----\n`;
const PAIR = pem("CERTIFICATE", "cHVi\nbGlj") + pem("EC PRIVATE KEY", "c2VjcmV0");

test.each<[string, Record<string, string>, string[]]>([
  ["an empty host", {}, []],
  ["cgroup v2", { [TABLE]: "3 2 0:7 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n" }, ["host cgroup 2 -"]],
  [
    "hybrid cgroups",
    {
      [TABLE]: `3 2 0:7 / /sys/fs/cgroup ro - tmpfs tmpfs ro
4 3 0:8 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw
5 3 0:9 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n`,
    },
    ["host cgroup 1 -"],
  ],
  [
    "flags with comments and CRLF",
    {
      "/etc/default/kubelet":
        '# --old=1\r\nKUBELET_EXTRA_ARGS="--a-b=x--y --c d --feature-gates=One=true,Two=false" # --gone\r\n',
    },
    [
      ...["One=true", "Two=false"].map((gate) => `kubelet switch ${gate} kubelet`),
      ...["a-b", "c", "feature-gates"].map((flag) => `kubelet flag ${flag} kubelet`),
    ],
  ],
  [
    "only the files that the unit names",
    {
      "/etc/systemd/system/kubelet.service": "EnvironmentFile=-/etc/kubernetes/kubelet.env\n",
      "/usr/lib/systemd/system/kubelet.service": "ExecStart=kubelet --hidden\n",
      "/etc/kubernetes/kubelet.env": 'ARGS="--config=/etc/k.yaml \\\n--config-dir /etc/k.d"\n',
      "/etc/k.yaml": 'failCgroupV1: true\nfailSwapOn: false\nfeatureGates: { "One": true }\n',
      "/etc/k.d/1.conf": "failCgroupV1: false\n",
      "/var/lib/kubelet/kubeadm-flags.env": "ARGS=--unused\n",
    },
    [
      "kubelet switch One=true k.yaml",
      "kubelet switch failCgroupV1=true k.yaml",
      "kubelet switch failCgroupV1=false 1.conf",
      "kubelet flag config kubelet.env",
      "kubelet flag config-dir kubelet.env",
    ],
  ],
  [
    "certificates without their keys",
    {
      "/etc/kubernetes/kubelet.conf": "    client-certificate: /var/lib/kubelet/pki/current.pem\n",
      "/var/lib/kubelet/pki/current.pem": PAIR,
      "/etc/kubernetes/admin.conf": `    client-certificate-data: ${btoa(PAIR)}\n    client-key-data: c2VjcmV0\n`,
      "/etc/kubernetes/scheduler.conf": "    client-certificate: gone.crt\n",
    },
    [
      "kubelet certificate cHVibGlj current.pem",
      "kubelet certificate cHVibGlj admin.conf",
      "kubelet unread - gone.crt",
    ],
  ],
  [
    "K3s's kubelet-arg in each of its forms, and no token",
    {
      "/etc/rancher/k3s/config.yaml": `token: secret
kubelet-arg:
- "fail-cgroupv1=false"
- a=1,notflag=2
- '--b'
kube-controller-manager-arg:
  - cloud-config=/x\n`,
      "/etc/rancher/k3s/config.yaml.d/1.yaml": 'kubelet-arg+: ["c=1", "d=2"]\nnode-label: [e=1]\n',
      "/etc/rancher/k3s/config.yaml.d/2.yaml": "kubelet-arg: f=1\n",
      "/etc/systemd/system/k3s-agent.service":
        "ExecStart=k3s \\\n\t'--kubelet-arg' \\\n\t'g=1' \\\n\t'--kubelet-arg=h=1' --token secret\n",
    },
    [
      "k3s switch failCgroupV1=false config.yaml",
      ...["a", "b", "fail-cgroupv1"].map((flag) => `k3s flag ${flag} config.yaml`),
      ...["c 1.yaml", "d 1.yaml", "f 2.yaml"].map((flag) => `k3s flag ${flag}`),
      ...["g", "h"].map((flag) => `k3s flag ${flag} k3s-agent.service`),
    ],
  ],
  [
    "RKE2's etcd",
    { "/var/lib/rancher/rke2/agent/pod-manifests/etcd.yaml": "  image: r/hardened-etcd:v3.5.21-k3s1-b1\n" },
    ["rke2 etcd 3.5.21 etcd.yaml"],
  ],
])("the survey reads %s", (_, files, lines) => expect(survey(files)).toEqual(lines));
