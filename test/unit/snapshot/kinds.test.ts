import { expect, test } from "vitest";
import { SnapshotReader, snapshotOf } from "../../../src/core/snapshot/snapshot.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { temporaryFile } from "../../support/process.ts";
import { runModule } from "../../support/runners.ts";
import { app, node, nodes } from "../plan/sketch.ts";

function read(document: unknown) {
  const reader = new SnapshotReader("the dump");
  reader.document(JSON.parse(JSON.stringify(document)));
  return reader.finish();
}

const base = [node("n1"), ...app("web", ["n1"])];
const object = (apiVersion: string, kind: string, more: Manifest = {}, name = "one"): Manifest => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "shop", annotations: { note: "hush" } },
  ...more,
});

test("a kind counts only in its own API group", () => {
  const state = read([
    ...base,
    object("longhorn.io/v1beta2", "Node", { spec: { taints: "none" } }),
    object("batch.volcano.sh/v1alpha1", "Job"),
    object("serving.knative.dev/v1", "ServiceList", { items: [] }),
    object("cluster.x-k8s.io/v1beta1", "Cluster"),
    object("postgresql.cnpg.io/v1", "Cluster", { spec: { instances: 3 } }),
  ]);
  expect(state.nodes).toHaveLength(1);
  expect(Object.keys(state.objects)).toEqual(["Pod", "Deployment"]);
  expect(state.custom).toMatchObject({ CloudNativePGCluster: [{ spec: { instances: 3 } }] });
});

test("a snapshot holds no secret of any kind, and reads back as it was", () => {
  const container = {
    name: "app",
    image: "hush",
    env: [{ name: "KEY", value: "hush" }],
    livenessProbe: { httpGet: { host: "hush", path: "/hush" } },
    securityContext: { windowsOptions: { gmsaCredentialSpec: "hush" } },
  };
  const spec = { containers: [container], volumes: [{ name: "v", hostPath: { path: "/hush" } }] };
  const clientConfig = { service: { name: "one", namespace: "shop", path: "/hush" }, caBundle: "hush" };
  const webhooks = [
    { clientConfig, matchConditions: [{ name: "c", expression: "hush" }] },
    { clientConfig: { url: "https://hush" } },
  ];
  const state = read([
    node("n1"),
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "shop", labels: { "pod-security.kubernetes.io/enforce": "baseline" } },
    },
    ...app("web", ["n1"], { spec, owner: { template: { metadata: { annotations: { a: "hush" } }, spec } } }),
    object("batch/v1", "Job", { spec: { backoffLimit: 0, template: { spec } } }),
    object("v1", "Service", { spec: { selector: { app: "web" }, externalName: "hush" } }),
    object("v1", "Secret", { data: { key: "hush" } }),
    object("v1", "PersistentVolume", {
      spec: { csi: { driver: "d", volumeHandle: "hush", volumeAttributes: { key: "hush" } } },
    }),
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { webhooks }),
    object("longhorn.io/v1beta2", "Setting", { value: "s3://hush" }, "backup-target"),
    object("longhorn.io/v1beta2", "Setting", { value: "always-allow" }, "node-drain-policy"),
    object("core.strimzi.io/v1", "StrimziPodSet", { spec: { pods: [{ spec }] }, status: { pods: 1 } }),
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "kubeadm-config", namespace: "kube-system" },
      data: { ClusterConfiguration: "dns: {}\netcd:\n  external:\n    endpoints: [hush]\n" },
    },
  ]);

  expect(JSON.stringify(snapshotOf(state))).not.toContain("hush");
  expect(state).toMatchObject({
    externalEtcd: true,
    custom: { LonghornSetting: [{ value: "always-allow" }] },
  });
  expect({ ...read(snapshotOf(state)), findings: [] }).toEqual({ ...state, findings: [] });
});

test("a snapshot says which kinds its account could not read", () => {
  const saved = snapshotOf({ ...read(base), forbidden: ["ResourceQuota", "LonghornVolume"] });
  expect(read(saved).findings.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      expect.stringContaining("no resourcequotas"),
      expect.stringContaining("no volumes.longhorn.io"),
    ]),
  );
});

test.for([
  ["2021-03-01T10:00:10Z", false],
  ["2021-03-01T14:00:00Z", true],
] as const)(
  "in a dump whose last heartbeat is at %s, a pod deleted at 10:00 is stuck: %s",
  async ([lastHeartbeatTime, isStuck]) => {
    const machines = nodes(2);
    machines[0]!.status.conditions[0].lastHeartbeatTime = lastHeartbeatTime;
    const metadata = {
      deletionTimestamp: "2021-03-01T10:00:30Z",
      deletionGracePeriodSeconds: 30,
    };
    const snapshot = temporaryFile(
      "dump.json",
      JSON.stringify([...machines, ...app("web", ["n1"], { metadata })]),
    );

    const { findings } = await runModule("upgrade_plan", { snapshot });

    expect(findings.some(({ code }: Manifest) => code === "StuckTerminating")).toBe(isStuck);
  },
);

test("a misspelt List is named, not passed over", () => {
  expect(() => read({ kind: "list", items: base })).toThrow("kind should be spelt List");
});
