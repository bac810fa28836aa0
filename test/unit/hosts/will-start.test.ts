import { expect, test } from "vitest";
import { accepting, isError } from "../../../src/core/findings/finding.ts";
import { beyondTheTable, needsBetween } from "../../../src/core/hosts/releases.ts";
import { startFindings } from "../../../src/core/hosts/will-start.ts";

const NOW = Date.parse("2026-06-01T00:00:00Z");
const FLAGS = "/var/lib/kubelet/kubeadm-flags.env";

interface Case {
  from?: string;
  to?: string;
  runtime?: string;
  etcd?: boolean;
  /** Each "PROGRAM KIND VALUE FILE", as the survey prints it. */
  facts?: string[];
  fixes?: string[];
  bare?: boolean;
}

function judge({ from = "v1.34.3", to = "v1.35.0", runtime = "containerd://2.1.5", ...more }: Case) {
  const node: any = {
    metadata: { name: "one", labels: more.etcd ? { "node-role.kubernetes.io/etcd": "true" } : {} },
    status: { nodeInfo: { kubeletVersion: from, containerRuntimeVersion: runtime } },
  };
  const usual = ["host cgroup 2", ...["kubelet", "k3s", "rke2"].map((program) => `${program} read -`)];
  const facts = [...(more.facts ?? []), ...(more.bare ? [] : usual)].map((line): any => {
    const [program, kind, value, file = "/file"] = line.split(" ");
    return { program, kind, value, file };
  });
  return startFindings(node, { facts, fixes: more.fixes }, to, NOW);
}

const V1 = "host cgroup 1";
const PAUSE = "flag pod-infra-container-image";
const k3s = (from: string, to = "v1.34.3+k3s1"): Case => ({ from, to, etcd: true });

test.each<[string[], Case]>([
  [[], {}],
  [["cgroup-v1"], { facts: [V1] }],
  [["cgroup-v1"], { facts: [V1], to: "1.36" }],
  [[], { facts: [V1], to: "v1.34.9" }],
  [[], { facts: [V1, "kubelet switch failCgroupV1=false"] }],
  [["cgroup-v1"], { facts: [V1, "kubelet switch failCgroupV1=false", "kubelet switch failCgroupV1=true"] }],
  [["cgroup-v1"], { facts: [V1, "kubelet switch failCgroupV1=false"], from: "v1.34.3+k3s1" }],
  [["kubelet-flags"], { facts: [`kubelet ${PAUSE} /etc/default/kubelet`], fixes: ["kubeadm-flags"] }],
  [["kubeadm-flags"], { facts: [`kubelet ${PAUSE} ${FLAGS}`] }],
  [[], { facts: [`kubelet ${PAUSE} ${FLAGS}`], fixes: ["kubeadm-flags"] }],
  [["kubelet-flags"], { facts: [`kubelet flag cloud_config ${FLAGS}`], fixes: ["kubeadm-flags"] }],
  [[], { facts: [`kubelet ${PAUSE}`], to: "v1.34.9" }],
  [[], { facts: [`k3s ${PAUSE}`, "kubelet flag container-runtime-endpoint"] }],
  [["feature-gates"], { facts: ["kubelet switch SizeMemoryBackedVolumes=true"] }],
  [["feature-gates"], { facts: ["kubelet switch ExecProbeTimeout=false"] }],
  [[], { facts: ["kubelet switch ExecProbeTimeout=true", "kubelet switch Nonesuch=true"] }],
  [["runtime"], { runtime: "containerd://1.7.28", from: "v1.37.1", to: "1.38" }],
  [[], { runtime: "containerd://1.7.28", from: "v1.36.1", to: "1.37" }],
  [[], { runtime: "containerd://1.7.28", to: "1.38", fixes: ["runtime"] }],
  [[], { runtime: "containerd://1.7.23-k3s2", from: "v1.37.1+k3s1", to: "1.38" }],
  [["runtime"], { runtime: "containerd://1.5.13", from: "v1.25.3", to: "1.26" }],
  [[], { runtime: "containerd://1.10.0", from: "v1.25.3", to: "1.26" }],
  [["etcd"], k3s("v1.33.7+k3s1")],
  [["etcd"], k3s("v1.33.6+k3s9", "1.34")],
  [["etcd"], k3s("v1.31.14+k3s1")],
  [[], k3s("v1.33.7+k3s3")],
  [[], k3s("v1.33.10+k3s1")],
  [[], k3s("v1.34.1+k3s1")],
  [[], k3s("v1.33.5+k3s1", "v1.33.7+k3s3")],
  [[], { ...k3s("v1.33.5+k3s1"), etcd: false }],
  [["etcd"], k3s("v1.33.6+rke2r1", "v1.33.11+rke2r1")],
  [[], k3s("v1.32.12+rke2r1", "v1.33.11+rke2r1")],
  [[], { ...k3s("v1.33.7+rke2r1", "v1.34.3+rke2r1"), facts: ["rke2 etcd 3.5.26"] }],
  [["certificates"], { facts: ["kubelet certificate 2026-05-31T23:59:59Z"], to: "v1.34.9" }],
  [[], { facts: ["kubelet certificate 2026-06-01T00:00:01Z"] }],
  [[], { facts: ["kubelet certificate 2020-01-01T00:00:00Z"], from: "v1.34.3+k3s1" }],
  [["warning", "warning"], { bare: true }],
  [[], { bare: true, to: "v1.34.9" }],
  [["warning"], { facts: ["kubelet unread -"], to: "v1.34.9" }],
  [["warning"], { runtime: "", from: "v1.37.1", to: "1.38" }],
  [[], { facts: [V1], to: "" }],
])("%j for %j", (expected, given) =>
  expect(judge(given).map((one) => (isError(one) ? one.cause : one.severity))).toEqual(expected),
);

test.each([
  ["cgroup-v1", ["kubelet-flags"]],
  ["one/kubelet-flags", ["cgroup-v1"]],
  ["two/kubelet-flags", ["cgroup-v1", "kubelet-flags"]],
  ["one", []],
])("consent to WillNotStart:%s leaves %j", (pattern, left) => {
  const findings = accepting(judge({ facts: [V1, `kubelet ${PAUSE}`] }), [`WillNotStart:${pattern}`]);
  expect(findings.filter(isError).map(({ cause }) => cause)).toEqual(left);
});

test("a misspelt fix is refused", () =>
  expect(() => judge({ fixes: ["runtimes"] })).toThrow("did you mean runtime?"));

test("a target past the table is not checked", () => {
  expect(beyondTheTable("v1.99.0")).toMatchObject([{ code: "NotChecked", severity: "warning" }]);
  expect([beyondTheTable("1.36"), beyondTheTable()]).toEqual([[], []]);
});

test("the table removes each gate once, and locks none after that", () => {
  const gone = new Set<string>();
  for (const { removedGates, lockedOn, lockedOff } of needsBetween(0, Infinity)) {
    expect([...removedGates, ...lockedOn, ...lockedOff].filter((gate) => gone.has(gate))).toEqual([]);
    for (const gate of removedGates) gone.add(gate);
  }
  expect(gone.size).toBeGreaterThan(100);
});
