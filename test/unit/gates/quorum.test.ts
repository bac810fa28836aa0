import fc from "fast-check";
import { expect, test } from "vitest";
import { membersOf, quorumFindings, quorumRisks } from "../../../src/core/gates/quorum.ts";

type Layout = "kubeadm" | "old kubeadm" | "k3s" | "rke2" | "external";

const truth = (holds: boolean) => (holds ? "True" : "False");

/** One word a control-plane node, n1 first: "ok", or what is wrong with it. */
function clusterOf(layout: Layout, words: string) {
  const isRancher = layout === "k3s" || layout === "rke2";
  const nodes: any[] = [{ metadata: { name: "worker" } }];
  const pods: any[] = [];
  for (const [index, word] of words.split(" ").entries()) {
    const name = `n${index + 1}`;
    const isVoter = !/^[A-Z]/.test(word);
    const voter = {
      type: "EtcdIsVoter",
      status: truth(isVoter),
      reason: isVoter ? "MemberNotLearner" : word,
    };
    const conditions = [{ type: "Ready", status: truth(word !== "node") }, ...(isRancher ? [voter] : [])];
    const labels = { [`node-role.kubernetes.io/${isRancher ? "etcd" : "control-plane"}`]: "true" };
    nodes.push({ metadata: { name, labels }, status: { conditions } });
    const pod = (component: string, ready: boolean) => ({
      metadata: { namespace: "kube-system", labels: { component, tier: "control-plane" } },
      spec: { nodeName: name, containers: [{ readinessProbe: layout === "kubeadm" ? {} : undefined }] },
      status: { conditions: [{ type: "Ready", status: truth(ready) }] },
    });
    if (layout !== "k3s") pods.push(pod("kube-apiserver", word !== "api"));
    if (layout !== "k3s" && layout !== "external" && word !== "missing")
      pods.push(pod("etcd", word !== "pod"));
  }
  return { nodes, pods };
}

function verdictOn(layout: Layout, words: string, waves?: string[][], inProgress?: string[]) {
  const { nodes, pods } = clusterOf(layout, words);
  const oneByOne = nodes.map(({ metadata }) => [metadata.name]);
  return quorumFindings(nodes, pods, waves ?? oneByOne, inProgress)
    .map(({ severity, code, node }) => `${severity} ${node ?? code}`)
    .join(", ");
}

test.for<[Layout, string, string]>([
  ["kubeadm", "ok ok ok", ""],
  ["kubeadm", "ok ok pod", "error n1, error n2"],
  ["kubeadm", "ok node ok", "error n1, error n3"],
  ["kubeadm", "missing ok ok", "error n2, error n3"],
  ["kubeadm", "ok ok api", ""],
  ["old kubeadm", "ok ok api", "error n1, error n2"],
  ["kubeadm", "ok ok ok ok pod", ""],
  ["kubeadm", "ok ok ok pod", "error n1, error n2, error n3"],
  ["kubeadm", "ok", "warning n1"],
  ["kubeadm", "ok ok", "warning n1, warning n2"],
  ["k3s", "ok ok ok", ""],
  ["k3s", "ok ok Unhealthy", "error n1, error n2"],
  ["k3s", "ok ok node", "error n1, error n2"],
  ["k3s", "ok ok MemberIsLearner", "error n1, error n2"],
  ["k3s", "ok ok ok MemberIsLearner", ""],
  ["rke2", "ok ok ok", ""],
  ["rke2", "ok ok Unhealthy", "error n1, error n2"],
  ["external", "ok ok ok", "warning NotChecked"],
  ["external", "ok", "warning NotChecked"],
  ["external", "ok node", "error n1, warning NotChecked"],
  ["external", "node ok node", "error n2, warning NotChecked"],
  ["external", "ok ok node", "warning NotChecked"],
])("%s with %s gives: %s", ([layout, words, expected]) => {
  expect(verdictOn(layout, words)).toBe(expected);
});

test("a roll of workers alone says nothing about etcd", () => {
  expect(verdictOn("external", "ok ok ok", [["worker"]])).toBe("");
  expect(verdictOn("kubeadm", "ok ok pod", [["worker"]])).toBe("");
});

test("only a member that an interrupted roll has out is expected to come back", () => {
  const waves = [["n3"], ["n1"], ["n2"]];
  expect(verdictOn("kubeadm", "ok ok pod", waves)).toBe("error n1, error n2");
  expect(verdictOn("kubeadm", "ok ok pod", waves, ["n3"])).toBe("");
  expect(verdictOn("external", "ok node", [["n2"], ["n1"]], ["n2"])).toBe("warning NotChecked");
});

test("a wave of members passes exactly when a healthy majority stays", () => {
  const member = fc.record({ word: fc.constantFrom("ok", "ok", "pod", "node"), goes: fc.boolean() });
  const property = fc.property(fc.array(member, { minLength: 3, maxLength: 7 }), (members) => {
    const { nodes, pods } = clusterOf("kubeadm", members.map(({ word }) => word).join(" "));
    const wave = members.flatMap(({ goes }, index) => (goes ? [`n${index + 1}`] : []));
    const staying = members.filter(({ word, goes }) => word === "ok" && !goes).length;
    fc.pre(wave.length > 0);
    expect(quorumRisks(membersOf(nodes, pods), wave).length === 0).toBe(2 * staying > members.length);
  });
  fc.assert(property, { seed: 13 });
});
