import { limitRangeRefusal } from "../../../src/core/admission/limit-range.ts";
import { standardOf, violationsOf } from "../../../src/core/admission/pod-security.ts";
import { Quotas } from "../../../src/core/admission/quota.ts";
import { replacementOf } from "../../../src/core/admission/replacement.ts";
import { hearsOfNewPods, isAskedAbout } from "../../../src/core/admission/webhooks.ts";
import { deprecatedApisIn } from "../../../src/core/snapshot/extras.ts";
import { shrink } from "../../../src/core/snapshot/shrink.ts";
import {
  describe,
  eventually,
  expect,
  temporaryFile,
  test,
  waitFor,
  type Cluster,
  type Manifest,
} from "../../support/index.ts";

const ENFORCE = "pod-security.kubernetes.io/enforce";

const podWith = (
  namespace: string,
  container: Manifest = {},
  spec: Manifest = {},
  metadata: Manifest = {},
) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "next", namespace, ...metadata },
  spec: { containers: [{ name: "app", image: "app", ...container }], ...spec },
});

/** What the API server says against creating the pod. */
const refusalOf = (cluster: Cluster, pod: Manifest): Promise<string> =>
  cluster.api.post(`${cluster.collectionPath("Pod", pod.metadata.namespace)}?dryRun=All`, pod).then(
    () => "",
    (error: Error) => error.message,
  );

const refused = ({ findings }: Manifest, { namespace }: Cluster): Manifest[] =>
  findings.filter(
    ({ code, object }: Manifest) => code === "ReplacementRefused" && object.namespace === namespace,
  );

const SAFE = {
  allowPrivilegeEscalation: false,
  runAsNonRoot: true,
  seccompProfile: { type: "RuntimeDefault" },
  capabilities: { drop: ["ALL"] },
};
const safeBut = (settings: Manifest): Manifest => ({ securityContext: { ...SAFE, ...settings } });
const sysctl = (name: string): Manifest => ({ securityContext: { sysctls: [{ name, value: "1" }] } });
const appArmor = (value: string) => ({
  annotations: { "container.apparmor.security.beta.kubernetes.io/app": value },
});

/** Each is a container, a pod's spec and its metadata. */
const securities: [Manifest, Manifest?, Manifest?][] = [
  [{}],
  [{}, { os: { name: "windows" }, securityContext: { runAsNonRoot: true } }],
  ...[
    {},
    { privileged: true, allowPrivilegeEscalation: undefined },
    { allowPrivilegeEscalation: true },
    { runAsNonRoot: undefined },
    { runAsUser: 0 },
    { runAsUser: 1000 },
    { seccompProfile: undefined },
    { seccompProfile: { type: "Unconfined" } },
    { seccompProfile: { type: "Localhost", localhostProfile: "mine" } },
    { appArmorProfile: { type: "Unconfined" } },
    { capabilities: undefined },
    ...["NET_BIND_SERVICE", "CHOWN", "NET_ADMIN"].map((name) => ({
      capabilities: { drop: ["ALL"], add: [name] },
    })),
    ...["container_t", "container_engine_t", "spc_t"].map((type) => ({ seLinuxOptions: { type } })),
    { seLinuxOptions: { user: "root" } },
    { seLinuxOptions: { level: "s0" } },
  ].map((settings): [Manifest] => [safeBut(settings)]),
  ...[
    { hostNetwork: true },
    { hostPID: true },
    { hostIPC: true },
    { volumes: [{ name: "v", hostPath: { path: "/" } }] },
    { volumes: [{ name: "v", nfs: { server: "127.0.0.1", path: "/" } }] },
    { volumes: [{ name: "v", configMap: { name: "c" } }] },
    { initContainers: [{ name: "init", image: "init" }] },
    { securityContext: { runAsNonRoot: false } },
    { securityContext: { runAsUser: 0 } },
    { securityContext: { seccompProfile: { type: "Unconfined" } } },
    ...["kernel.shm_rmid_forced", "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time"].map(
      sysctl,
    ),
    ...["net.ipv4.tcp_rmem", "kernel.msgmax"].map(sysctl),
  ].map((spec): [Manifest, Manifest] => [safeBut({}), spec]),
  [safeBut({ runAsNonRoot: undefined }), { securityContext: { runAsNonRoot: true } }],
  [safeBut({ seccompProfile: undefined }), { securityContext: { seccompProfile: SAFE.seccompProfile } }],
  [safeBut({ procMount: "Unmasked" }), { hostUsers: false }],
  [{ ...safeBut({}), ports: [{ containerPort: 80, hostPort: 80 }] }],
  [{ ...safeBut({}), ports: [{ containerPort: 80 }] }],
  [{ ...safeBut({}), livenessProbe: { httpGet: { host: "127.0.0.1", port: 80 } } }],
  [{ ...safeBut({}), livenessProbe: { httpGet: { port: 80 } } }],
  ...["unconfined", "runtime/default", "localhost/mine"].map((value): [Manifest, Manifest, Manifest] => [
    safeBut({}),
    {},
    appArmor(value),
  ]),
];

const sized = (requests?: Manifest, limits?: Manifest): Manifest => ({ resources: { requests, limits } });
const sizes: [Manifest, Manifest?][] = [
  [{}],
  [sized({ cpu: "100m" })],
  [sized({ cpu: "1", memory: "1Gi" })],
  [sized({ cpu: "1001m", memory: "1Gi" })],
  [sized(undefined, { cpu: "500m", memory: "2Gi" })],
  [sized({ cpu: "100m", memory: "1Mi" }, { cpu: "3", memory: "1Mi" })],
  [sized({ cpu: "1", memory: "1Gi" }), { activeDeadlineSeconds: 60 }],
  [sized({ cpu: "100m" }), { initContainers: [{ name: "init", image: "init", ...sized({ cpu: "2" }) }] }],
  [sized({ "example.test/gpu": "1" }, { "example.test/gpu": "1" })],
];

describe.concurrent("the plan's admission agrees with the API server's", () => {
  test("on Pod Security", async ({ cluster }) => {
    // A server drops the fields of features that it does not have, and would then admit the pod.
    const pods =
      cluster.minor >= 33
        ? securities
        : securities.filter((one) => !/procMount|appArmorProfile/.test(JSON.stringify(one)));
    const standards = ["baseline", "restricted"].flatMap((level) =>
      ["latest", "v1.26", "v1.21"].map((version) => [level, version]),
    );
    await Promise.all(
      standards.map(async ([level, version], index) => {
        const [name, labels] = [
          cluster.unique(`level${index}`),
          { [ENFORCE]: level!, [`${ENFORCE}-version`]: version! },
        ];
        await cluster.create({ kind: "Namespace", metadata: { name, labels } });
        for (const parts of pods) {
          const pod = podWith(name, ...parts);
          const { spec, metadata } = shrink("Pod", pod, true);
          const ours = violationsOf(
            spec!,
            metadata.annotations,
            standardOf(labels, cluster.sandbox.version)!,
          );
          expect
            .soft(await refusalOf(cluster, pod), `${level} ${version} ${JSON.stringify(parts)}`)
            .toMatch(ours.length > 0 ? /violates PodSecurity/ : /^$/);
        }
      }),
    );
  });

  test.for<[string, Manifest?, Manifest?]>([
    ["requests", { hard: { cpu: "1", "requests.memory": "1Gi" } }],
    ["limits", { hard: { "limits.cpu": "2" } }],
    ["a count", { hard: { "count/pods": "0" } }],
    ["an extended resource", { hard: { "requests.example.test/gpu": "0" } }],
    ["best-effort pods", { hard: { pods: "0" }, scopes: ["BestEffort"] }],
    ["pods with a deadline", { hard: { pods: "0" }, scopes: ["Terminating"] }],
    [
      "pods of no priority class",
      {
        hard: { cpu: "500m" },
        scopeSelector: {
          matchExpressions: [{ scopeName: "PriorityClass", operator: "NotIn", values: ["high"] }],
        },
      },
    ],
    ["defaults", { hard: { "limits.memory": "1Gi" } }, { type: "Container", default: { memory: "512Mi" } }],
    ["a container's range", undefined, { type: "Container", min: { cpu: "200m" }, max: { cpu: "1" } }],
    ["a pod's range", undefined, { type: "Pod", max: { memory: "1Gi" } }],
    ["a ratio", undefined, { type: "Container", maxLimitRequestRatio: { cpu: "2" } }],
  ])("on quotas and limit ranges: %s", async ([, spec = { hard: { pods: "9" } }, limit], { cluster }) => {
    const metadata = { name: "rule" };
    const made = await cluster.create({ kind: "ResourceQuota", metadata, spec });
    const ranges = limit
      ? [
          shrink(
            "LimitRange",
            await cluster.create({ kind: "LimitRange", metadata, spec: { limits: [limit] } }),
          ),
        ]
      : [];
    // The controller learns of a quota late where other tests have just added kinds.
    const used = Object.fromEntries(Object.keys(spec.hard).map((item) => [item, "0"]));
    const quotas = new Quotas(
      [shrink("ResourceQuota", await cluster.patchStatus(made, { hard: spec.hard, used }))],
      [],
    );

    const pods = sizes.map((parts) => podWith(cluster.namespace, ...parts));
    const ours = pods.map((manifest) => {
      const pod = shrink("Pod", manifest);
      const next = replacementOf(pod, undefined, ranges)!;
      return Boolean(
        limitRangeRefusal(next, ranges) ?? quotas.whyIncomplete(pod, next) ?? quotas.whyNoRoom(pod, [next]),
      );
    });
    expect(ours).toContain(true);
    await eventually(async () =>
      expect(await Promise.all(pods.map(async (pod) => Boolean(await refusalOf(cluster, pod))))).toEqual(
        ours,
      ),
    );
  });

  test("on which webhooks are asked about a new pod", async ({ cluster }) => {
    const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] };
    const ruleChanges = [
      ...["pods", "*", "*/*", "pods/*", "pods/eviction", "*/status"].map((one) => ({ resources: [one] })),
      ...["*", "apps"].map((one) => ({ apiGroups: [one] })),
      ...["*", "UPDATE"].map((one) => ({ operations: [one] })),
      ...["Namespaced", "Cluster"].map((scope) => ({ scope })),
    ];
    const notHere = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: [cluster.namespace] };
    const variants = [
      ...ruleChanges.map((change) => ({ rules: [{ ...rule, ...change }] })),
      { namespaceSelector: { matchExpressions: [notHere] } },
      { namespaceSelector: { matchExpressions: [{ key: "exempt", operator: "DoesNotExist" }] } },
      { namespaceSelector: { matchLabels: { inject: "on" } } },
    ];
    // Nothing listens there, and each webhook is for one label that no other test uses.
    const webhooks = variants.map((variant, index) => ({
      name: `w${index}.example.test`,
      clientConfig: { url: "https://127.0.0.1:1" },
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      objectSelector: { matchLabels: { [cluster.id]: String(index) } },
      rules: [rule],
      ...variant,
    }));
    await cluster.create({
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: cluster.unique("dead") },
      webhooks,
    });

    const pods = webhooks.map(({ objectSelector }) =>
      podWith(cluster.namespace, {}, {}, { labels: objectSelector.matchLabels }),
    );
    const ours = webhooks.map(
      (one, index) => hearsOfNewPods(one) && isAskedAbout(one, shrink("Pod", pods[index]), {}) === "yes",
    );
    await eventually(async () =>
      expect(
        await Promise.all(
          pods.map(async (pod) => (await refusalOf(cluster, pod)).includes("failed calling webhook")),
        ),
      ).toEqual(ours),
    );
  });

  test("on the deprecated APIs that were asked for", async ({ cluster }) => {
    await cluster.api.get("/api/v1/componentstatuses?limit=1&labelSelector=none");
    const { stdout } = await cluster.kubectl(["get", "--raw", "/metrics"]);
    // No API that a current server has is due to go, so this one is given a date.
    const dated = stdout.replace(
      /removed_release="",resource="componentstatuses"/,
      'removed_release="1.99",resource="componentstatuses"',
    );
    expect(deprecatedApisIn(dated)).toContainEqual({
      group: "",
      version: "v1",
      resource: "componentstatuses",
      removedIn: "1.99",
    });
    expect(deprecatedApisIn(stdout).map(({ resource }) => resource)).not.toContain("componentstatuses");
  });
});

describe.concurrent("a live plan", () => {
  const planIn = (cluster: Cluster, more: Manifest = {}) =>
    cluster.runModule("upgrade_plan", { selector: cluster.nodeSelector, ...more });

  test("names a pod that Pod Security would refuse, as the plan of its snapshot does", async ({
    cluster,
  }) => {
    await cluster.nodes(2);
    await Promise.all([
      cluster.deployment({ name: "edge", podSpec: { hostPID: true } }),
      cluster.statefulSet({ storage: true }),
    ]);
    await cluster.patch(["Namespace", cluster.namespace], {
      metadata: { labels: { [ENFORCE]: "baseline" } },
    });
    await waitFor("the label to count", () =>
      refusalOf(cluster, podWith(cluster.namespace, {}, { hostPID: true })),
    );

    const [live, { stdout }] = await Promise.all([planIn(cluster), cluster.runCli(["snapshot"])]);
    const offline = await planIn(cluster, { snapshot: temporaryFile("snapshot.json", stdout) });

    expect(refused(live, cluster)).toMatchObject([
      { severity: "error", workload: { name: "edge" }, message: expect.stringContaining("hostPID") },
    ]);
    expect(refused(offline, cluster)).toEqual(refused(live, cluster));
  });

  test("asks by a dry run where the account may, and stores nothing", async ({ cluster }) => {
    await cluster.nodes(2);
    const name = cluster.unique("sandboxed");
    const runtime = await cluster.create({ kind: "RuntimeClass", metadata: { name }, handler: "runc" });
    const podSpec = {
      runtimeClassName: name,
      nodeSelector: { ...cluster.lane, "kubernetes.io/os": "linux" },
    };
    await cluster.deployment({ name: "api", podSpec });
    await cluster.patch(runtime, { scheduling: { nodeSelector: { "kubernetes.io/os": "windows" } } });
    await waitFor("the class to count", () => refusalOf(cluster, podWith(cluster.namespace, {}, podSpec)));
    const { kubeconfig } = await cluster.account([
      { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] },
    ]);

    const [asked, unasked] = await Promise.all([planIn(cluster), planIn(cluster, { kubeconfig })]);

    expect(refused(asked, cluster)).toMatchObject([
      { severity: "error", message: expect.stringContaining("conflict: runtimeClass.scheduling") },
    ]);
    expect(refused(unasked, cluster)).toEqual([]);
    expect(await cluster.audit.writes()).toEqual([]);
  });

  test("passes a full quota, as the evicted pod frees its share, but not a surge", async ({ cluster }) => {
    await cluster.nodes(2);
    const api = await cluster.deployment();
    const quota = await cluster.create({
      kind: "ResourceQuota",
      metadata: { name: "one" },
      spec: { hard: { pods: "1" } },
    });
    await cluster.patchStatus(quota, { hard: { pods: "1" }, used: { pods: "1" } });
    expect(refused(await planIn(cluster), cluster)).toMatchObject([{ severity: "warning" }]);

    await cluster.budget(api, { minAvailable: 1 });
    expect(refused(await planIn(cluster), cluster)).toMatchObject([
      { severity: "error", message: expect.stringContaining("surge") },
    ]);
  });

  test("is feasible, with warnings, for an account that lacks the optional permissions", async ({
    cluster,
  }) => {
    await cluster.nodes(2);
    await Promise.all([cluster.deployment({ replicas: 2 }), cluster.job()]);
    const verbs = ["get", "list", "watch"];
    const { kubeconfig } = await cluster.account([
      {
        apiGroups: [""],
        resources: [
          "events",
          "namespaces",
          "nodes",
          "persistentvolumeclaims",
          "persistentvolumes",
          "pods",
          "replicationcontrollers",
        ],
        verbs,
      },
      { apiGroups: ["apps", "policy", "autoscaling", "coordination.k8s.io"], resources: ["*"], verbs },
    ]);

    const result = await planIn(cluster, { kubeconfig });

    expect(result).toMatchObject({ failed: false, feasible: true });
    expect(result.findings).toContainEqual(
      expect.objectContaining({
        code: "Forbidden",
        severity: "warning",
        object: { kind: "ResourceQuota", name: "*" },
      }),
    );
  });
});
