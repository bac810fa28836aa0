import { describe, expect, test } from "vitest";
import { componentsBehind, isAtVersion } from "../../../src/core/kube/version.ts";
import { command } from "../../../src/options/commands/upgrade-plan.ts";
import { parseArguments } from "../../../src/options/parse.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { temporaryFile } from "../../support/process.ts";
import { runModule } from "../../support/runners.ts";
import { CONTROL_PLANE, node, planOf, snapshotOf } from "./sketch.ts";

const planFile = (file: Manifest, args: Manifest) =>
  runModule("upgrade_plan", { snapshot: temporaryFile("snapshot.json", JSON.stringify(file)), ...args });

describe("a target version", () => {
  const parse = (target_version: string) => parseArguments(command, { target_version }, {}).target_version;
  test.for([
    "1.34",
    "v1.34.2+k3s1",
    "v1.34.2+rke2r1",
    "v1.34.0-rc.1",
    "v1.34.2-rc1+rke2r1",
    "v1.34.2-eks-4f2d1ab",
    "v1.34.2-gke.1200",
    "v1.34.2+k0s",
  ])("may be %s", (version) => expect(parse(version)).toBe(version));
  test.for([
    ["1.34.2-1.1", "write the Kubernetes version, 1.34.2"],
    ["1.27.6-00", "a package's version"],
    ["1.34.2-150500.1.1", "a package's version"],
    ["v1.34.2-k3s1", "write v1.34.2+k3s1"],
    ["34.2", "not a Kubernetes version"],
  ])("may not be %s", ([version, cause]) => expect(() => parse(version!)).toThrow(cause));
});

test.for<[string, string, boolean]>([
  ["v1.34.2+k3s1", "v1.34.2", true],
  ["v1.34.2+k3s1", "v1.34.2+k3s2", false],
  ["v1.34.2+k3s1", "v1.34.2-rc1+k3s1", false],
  ["v1.34.2-rc1+k3s1", "v1.34.2-rc1+k3s1", true],
  ["v1.34.2+rke2r1", "v1.34.2-rc1+rke2r1", true],
  ["v1.34.2+rke2r1", "v1.34.2+rke2r2", true],
  ["v1.34.1+rke2r1", "v1.34.2+rke2r1", false],
  ["v1.34.2", "v1.34.2+rke2r1", false],
])("a node that reports %s is at %s: %s", ([actual, target, isAt]) => {
  expect(isAtVersion(actual, target)).toBe(isAt);
});

describe("under an API server at 1.34", () => {
  const at = (version: string, sketch = {}) =>
    ["n1", "n2", "n3"].map((name) => node(name, { version, ...sketch }));
  const cluster = [...at("v1.34.3", CONTROL_PLANE), node("w1", { version: "v1.34.3" })];
  test.for<[string, Manifest[], Manifest, string | undefined]>([
    ["going back a minor version", at("v1.34.3"), { target_version: "1.33" }, "error"],
    ["going back a patch", at("v1.34.3"), { target_version: "1.34.1" }, undefined],
    ["old kubelets catching up part of the way", at("v1.32.3"), { target_version: "1.33" }, undefined],
    ["one control-plane node alone", cluster, { target_version: "1.35", nodes: ["n1"] }, "warning"],
    ["one control-plane node skipping a minor", cluster, { target_version: "1.36", nodes: ["n1"] }, "error"],
    [
      "a worker before the other control-plane nodes",
      cluster,
      { target_version: "1.35", nodes: ["n1", "w1"] },
      "error",
    ],
  ])("%s", ([, nodes, args, severity]) => {
    expect(planOf(nodes, args).findings.find(({ code }) => code === "VersionSkew")?.severity).toBe(severity);
  });
});

test("a downgrade is refused from a dump too, which has no server version", async () => {
  const result = await planFile(
    { kind: "List", items: [node("n1"), { kind: "PodList", items: [] }] },
    { target_version: "1.32" },
  );
  expect(result).toMatchObject({ feasible: false, msg: expect.stringContaining("downgrade") });
});

test("RKE2 nodes of another revision stay in the roll", async () => {
  const result = await planFile(snapshotOf([node("n1", { version: "v1.34.2+rke2r1" })]), {
    target_version: "v1.34.2+rke2r2",
  });
  expect(result).toMatchObject({ up_to_date: [], waves: [["n1"]] });
});

describe("a control-plane node's static pods", () => {
  const staticPod = (component: string, image: string): any => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `${component}-n1`,
      namespace: "kube-system",
      labels: { component, tier: "control-plane" },
      annotations: { "kubernetes.io/config.mirror": "x" },
    },
    spec: { nodeName: "n1", containers: [{ name: component, image }] },
  });
  test.for<[string, string, boolean]>([
    ["kube-apiserver", "images.example:5000/kube-apiserver:v1.33.4", true],
    ["kube-scheduler", "kube-scheduler:v1.34.2@sha256:0123", true],
    ["kube-apiserver", "kube-apiserver:v1.34.3", false],
    ["kube-apiserver", "hardened-kubernetes:v1.34.3-rke2r1-build20251210", false],
    ["kube-apiserver", "kube-apiserver@sha256:0123", false],
    ["etcd", "etcd:3.6.4-0", false],
  ])("%s from %s is behind: %s", ([component, image, isBehind]) => {
    expect(componentsBehind([staticPod(component, image)], "v1.34.3+rke2r1").has("n1")).toBe(isBehind);
  });

  test("keep it in the plan although its kubelet is at the target", async () => {
    const nodes = ["n1", "n2"].map((name) => node(name, { version: "v1.34.3", ...CONTROL_PLANE }));
    const file = snapshotOf([nodes, staticPod("kube-apiserver", "kube-apiserver:v1.34.1")]);
    expect(await planFile(file, { target_version: "1.34.3" })).toMatchObject({
      waves: [["n1"]],
      up_to_date: ["n2"],
    });
  });
});

test("an API in use is named if the target removes it", async () => {
  const file = snapshotOf([node("n1", { version: "v1.34.3", ...CONTROL_PLANE })]);
  file.slipway.deprecatedApis = ["1.35", "1.36"].map((removedIn, index) => ({
    group: "example.k8s.io",
    version: `v1beta${index + 1}`,
    resource: "widgets",
    removedIn,
  }));
  const { findings } = await planFile(file, { target_version: "1.35" });
  expect(findings.filter(({ code }: Manifest) => code === "RemovedApi")).toMatchObject([
    { severity: "warning", object: { name: "widgets.v1beta1.example.k8s.io" } },
  ]);
});
