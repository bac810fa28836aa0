import { describe, expect, test } from "vitest";
import { refusalIn } from "../../../src/core/admission/dry-run.ts";
import { ApiError } from "../../../src/core/errors.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { app, mounting, node, nodes, planOf, storage, type AppSketch, type Sketch } from "../plan/sketch.ts";

const refusals = (sketch: Sketch, args?: Manifest): string[] =>
  planOf(sketch, args)
    .said.filter((one) => one.includes("ReplacementRefused"))
    .map((one) => one.replace(" ReplacementRefused", ""));
const errors = (sketch: Sketch): string[] => planOf(sketch).said.filter((one) => one.startsWith("error"));

const namespace = (labels: Manifest, name = "shop"): Manifest => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels },
});
const inShop = (kind: string, spec: Manifest, more: Manifest = {}): Manifest => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "rule", namespace: "shop" },
  spec,
  ...more,
});
const using = (cpu: string, name = "app"): Manifest => ({ name, resources: { requests: { cpu } } });
const withStatus = (objects: Manifest[], kind: string, status: Manifest): Manifest[] =>
  objects.map((one) => (one.kind === kind ? { ...one, status: { ...one.status, ...status } } : one));

/** One pod on n1, and its owner's template. */
const web = (spec: Manifest, template: Manifest, more: AppSketch = {}): Manifest[] =>
  app("web", ["n1"], { spec, ...more, owner: { template: { spec: template }, ...more.owner } });
const resized = (from: string, to: string, more?: AppSketch): Manifest[] =>
  web({ containers: [using(to)] }, { containers: [using(from)] }, more);

describe("a replacement's size", () => {
  const VPA = { metadata: { annotations: { vpaUpdates: "Pod resources updated" } } };
  const PARTITION: AppSketch = {
    kind: "StatefulSet",
    owner: { updateStrategy: { rollingUpdate: { partition: 1 } } },
  };
  test.for<[string, Manifest[], boolean]>([
    ["comes from the template of a pod that was resized up", resized("1", "6"), true],
    ["comes from the template of a pod that was resized down", resized("6", "1"), false],
    [
      "counts a sidecar that a webhook injected",
      web({ containers: [using("3"), using("2", "proxy")] }, { containers: [using("3")] }),
      false,
    ],
    [
      "keeps a request that admission gave",
      web({ containers: [using("6")] }, { containers: [{ name: "app" }] }),
      false,
    ],
    ["is the pod's own under the Vertical Pod Autoscaler", resized("1", "6", VPA), false],
    [
      "is the pod's own during a rollout",
      withStatus(resized("6", "1"), "Deployment", { replicas: 2, updatedReplicas: 1 }),
      true,
    ],
    ["is the pod's own below a StatefulSet's partition", resized("6", "1", PARTITION), true],
    [
      "takes a LimitRange's default",
      [
        ...web({ containers: [{ name: "app" }] }, { containers: [{ name: "app" }] }),
        inShop("LimitRange", { limits: [{ type: "Container", default: { cpu: "6" } }] }),
      ],
      false,
    ],
  ])("%s", ([, objects, fits]) => {
    expect(errors([nodes(2), objects])).toEqual(fits ? [] : ["error NoCapacity web-0 on n1"]);
  });

  test("a resized pod holds its present size until it is evicted, unless the resize never took effect", () => {
    const big = app("big", ["n2"], { cpu: 2 });
    const status = {
      resize: "Infeasible",
      containerStatuses: [{ name: "app", restartCount: 0, resources: { requests: { cpu: "1" } } }],
    };
    const waits = (objects: Manifest[]) => planOf([nodes(2), objects, big], { nodes: ["n2"] }).said;
    expect(waits(resized("1", "3"))).toEqual(["warning NoCapacity big-0 on n2"]);
    expect(waits(withStatus(resized("1", "3"), "Pod", status))).toEqual([]);
  });
});

describe("a node's limit on attached volumes", () => {
  const db = (name: string, home: string, claim = name) => [
    ...app(name, [home], { spec: mounting(claim) }),
    ...storage(claim, { csi: { driver: "disk.example.com" } }),
  ];
  const limit = (name: string, count?: number, driver = "disk.example.com"): Manifest => ({
    apiVersion: "storage.k8s.io/v1",
    kind: "CSINode",
    metadata: { name },
    spec: { drivers: [{ name: driver, allocatable: { count } }] },
  });
  test.for<[string, Sketch, boolean]>([
    ["is reached", [limit("n2", 1)], false],
    ["has room", [limit("n2", 2)], true],
    ["is not given", [limit("n2"), limit("n1", 1)], true],
    ["is another driver's", [limit("n2", 0, "other.example.com")], true],
    ["counts a shared volume once", [limit("n2", 2), db("c", "n2", "b")], true],
  ])("%s", ([, more, fits]) => {
    const { findings } = planOf([nodes(2), db("a", "n1"), db("b", "n2"), ...more], { nodes: ["n1"] });
    expect(findings.some(({ message }) => message.includes("room for volumes of disk.example.com"))).toBe(
      !fits,
    );
  });
});

describe("Pod Security", () => {
  const level = (name: string) => namespace({ "pod-security.kubernetes.io/enforce": name });
  const plain = { containers: [{ name: "app" }] };
  const host = { ...plain, hostNetwork: true };
  const securityContext = {
    allowPrivilegeEscalation: false,
    runAsNonRoot: true,
    seccompProfile: { type: "RuntimeDefault" },
    capabilities: { drop: ["ALL"] },
  };
  const safe = { containers: [{ name: "app", securityContext }] };
  const init = { name: "mesh-init", securityContext: { capabilities: { add: ["NET_ADMIN"] } } };
  const ERROR = ["error web-0 on n1"];
  test.for<[string, Sketch, string[]]>([
    ["refuses what breaks the level", [web(host, host), level("baseline")], ERROR],
    ["does so whichever comes first in the file", [level("baseline"), web(host, host)], ERROR],
    ["passes what meets it", [web(plain, plain), level("baseline")], []],
    ["asks more when restricted", [web(plain, plain), level("restricted")], ERROR],
    ["passes a restricted pod", [web(safe, safe), level("restricted")], []],
    [
      "ignores warn and audit",
      [web(host, host), namespace({ "pod-security.kubernetes.io/warn": "restricted" })],
      [],
    ],
    ["judges a template that was fixed", [web(host, plain, { kind: "StatefulSet" }), level("baseline")], []],
    [
      "judges a template that was broken",
      [web(safe, plain, { kind: "StatefulSet" }), level("restricted")],
      ERROR,
    ],
    ["trusts settings that admission adds", [web(safe, plain), level("restricted")], []],
    [
      "counts an injected container",
      [web({ ...plain, initContainers: [init] }, plain), level("baseline")],
      ERROR,
    ],
    [
      "only warns of a pod that is not ready",
      [web(host, host, { unready: [0] }), level("baseline")],
      ["warning web-0 on n1"],
    ],
    ["leaves a DaemonSet alone", [web(host, host, { kind: "DaemonSet" }), level("baseline")], []],
    [
      "does not judge an early snapshot by settings that it never kept",
      [app("web", ["n1"]), level("restricted")],
      [],
    ],
  ])("%s", ([, sketch, said]) => {
    expect(refusals([nodes(2), ...sketch], { delete_options: { ignore_daemonsets: true } })).toEqual(said);
  });

  test("a pod on a node outside the roll is not judged", () => {
    expect(refusals([nodes(2), web(host, host), level("baseline")], { nodes: ["n2"] })).toEqual([]);
  });
});

describe("a ResourceQuota", () => {
  const quota = (hard: Manifest, used?: Manifest) => inShop("ResourceQuota", { hard }, { status: { used } });
  const guarded = (name: string) => app(name, ["n1"], { budget: { minAvailable: 1 } });
  const pair = app("web", ["n1", "n2"]);
  test.for<[string, Sketch, string[], Manifest?]>([
    ["that is just full lets a pod be replaced", [pair, quota({ pods: "2" })], []],
    [
      "that is over its limit does not",
      [pair, quota({ pods: "1" })],
      ["error web-0 on n1", "error web-1 on n2"],
    ],
    [
      "is believed on what is used",
      [app("web", ["n1"]), quota({ cpu: "1" }, { cpu: "1100m" })],
      ["error web-0 on n1"],
    ],
    ["on something else does not matter", [pair, quota({ services: "0" }, { services: "3" })], []],
    [
      "needs room for a template that has grown",
      [resized("2", "1"), quota({ "requests.cpu": "1500m" })],
      ["error web-0 on n1"],
    ],
    [
      "needs each container to name what it limits",
      [app("web", ["n1"]), quota({ "limits.memory": "1Gi" })],
      ["error web-0 on n1"],
    ],
    [
      "stops a surge that a budget needs",
      [guarded("web"), quota({ pods: "1" })],
      ["error web-0 on n1"],
      { surge: true },
    ],
    [
      "only warns where a surge would spare downtime",
      [app("web", ["n1"]), quota({ pods: "1" })],
      ["warning web-0 on n1"],
      { surge: true },
    ],
    ["with room for one surge passes it", [guarded("web"), quota({ pods: "2" })], [], { surge: true }],
    [
      "with room for one surge stops a second on that node",
      [guarded("a"), guarded("b"), quota({ pods: "3" })],
      ["error b-0 on n1"],
      { surge: true },
    ],
  ])("%s", ([, sketch, said, args]) => {
    expect(refusals([nodes(2), ...sketch], args)).toEqual(said);
  });

  test("that is full is not met with the advice to surge", () => {
    const [blocker] = planOf([nodes(2), guarded("web"), quota({ pods: "1" })]).findings;
    expect(blocker).toMatchObject({
      code: "BudgetNeverAllows",
      remedy: expect.not.stringContaining("set surge"),
    });
  });
});

describe("a fail-closed webhook", () => {
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] };
  const hook = (name: string, more: Manifest = {}): Manifest[] => [
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name, namespace: "shop" },
      spec: { selector: { app: name } },
    },
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "MutatingWebhookConfiguration",
      metadata: { name },
      webhooks: [
        {
          name: `${name}.example.com`,
          clientConfig: { service: { name, namespace: "shop" } },
          rules: [rule],
          ...more,
        },
      ],
    },
  ];
  const not = (key: string, value: string) => ({
    matchExpressions: [{ key, operator: "NotIn", values: [value] }],
  });
  const gate = app("gate", ["n1"]);
  const ERROR = ["error gate-0 on n1"];
  test.for<[string, Sketch, string[], Manifest?]>([
    ["that guards its only pod stops the roll", [gate, hook("gate")], ERROR],
    ["whose Service is gone stops it too", [gate, hook("other")[0]!, hook("gone")[1]!], ERROR],
    [
      "does so by wildcards too",
      [
        gate,
        hook("gate", {
          rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"] }],
        }),
      ],
      ERROR,
    ],
    ["passes with two pods on one node, which take turns", [app("gate", ["n1", "n1"]), hook("gate")], []],
    [
      "passes with a budget that keeps one",
      [app("gate", ["n1", "n1"], { budget: { maxUnavailable: 1 } }), hook("gate")],
      [],
    ],
    ["passes with a surge", [gate, hook("gate")], [], { surge: true }],
    ["passes if it fails open", [gate, hook("gate", { failurePolicy: "Ignore" })], []],
    [
      "passes if it runs outside the cluster",
      [gate, hook("gate", { clientConfig: { url: "https://127.0.0.1:1" } })],
      [],
    ],
    [
      "passes if it is for other kinds",
      [gate, hook("gate", { rules: [{ ...rule, apiGroups: ["networking.k8s.io"], resources: ["*"] }] })],
      [],
    ],
    [
      "passes if it is for a subresource",
      [gate, hook("gate", { rules: [{ ...rule, resources: ["pods/exec"] }] })],
      [],
    ],
    [
      "passes if it is for updates",
      [gate, hook("gate", { rules: [{ ...rule, operations: ["UPDATE"] }] })],
      [],
    ],
    [
      "passes if it exempts its namespace",
      [gate, hook("gate", { namespaceSelector: not("kubernetes.io/metadata.name", "shop") })],
      [],
    ],
    [
      "passes if namespaces must opt in",
      [gate, hook("gate", { namespaceSelector: { matchLabels: { inject: "on" } } })],
      [],
    ],
    [
      "stops the roll if its own has",
      [
        gate,
        namespace({ inject: "on" }),
        hook("gate", { namespaceSelector: { matchLabels: { inject: "on" } } }),
      ],
      ERROR,
    ],
    [
      "passes if it only delays other pods",
      [gate, app("web", ["n1"]), hook("gate", { objectSelector: not("app", "gate") })],
      [],
    ],
    [
      "warns if that rests on matchConditions",
      [gate, hook("gate", { matchConditions: [{ name: "some", expression: "true" }] })],
      ["warning gate-0 on n1"],
    ],
    [
      "and another that guard each other's pod stop the roll",
      ["a", "b"].flatMap((name) => [app(name, ["n1"]), hook(name, { objectSelector: not("app", name) })]),
      ["error a-0 on n1", "error b-0 on n1"],
    ],
    [
      "whose bare pod is forced out stops the roll",
      [app("gate", ["n1"], { kind: "bare" }), app("web", ["n1"]), hook("gate")],
      ["error web-0 on n1"],
      { delete_options: { force: true } },
    ],
    [
      "that is down already stops the roll",
      [app("gate", ["n3"], { unready: [0] }), app("web", ["n1"]), hook("gate")],
      ["error web-0 on n1"],
    ],
  ])("%s", ([, sketch, said, args]) => {
    expect(refusals([nodes(2), node("n3"), ...sketch], { nodes: ["n1"], ...args })).toEqual(said);
  });
});

test.for<[number, string, string | undefined]>([
  [403, 'pods "web-x" is forbidden: exceeded quota: one', ""],
  [403, 'pods is forbidden: User "u" cannot create resource "pods"', undefined],
  [400, 'admission webhook "w" does not support dry run', undefined],
  [422, 'Pod "web-x" is invalid: spec', undefined],
  [403, 'pods "web-x" is forbidden: no PriorityClass', "no PriorityClass"],
  [500, 'failed calling webhook "w"', 'failed calling webhook "w"'],
  [
    400,
    'admission webhook "w" denied the request: hush-value',
    'admission webhook "w" denied the request: [hidden]',
  ],
])("a dry run's answer %d %s", ([status, message, refusal]) => {
  const spec = { containers: [{ name: "app", env: [{ name: "KEY", value: "hush-value" }] }] };
  expect(refusalIn(new ApiError(status, message), { spec })).toBe(refusal);
});
