import { describe, expect, test } from "vitest";
import { ApiError } from "../../../src/core/errors.ts";
import { diagnosePod, diagnoseWorkload, noEvidence } from "../../../src/core/workloads/diagnosis.ts";
import { EventLog } from "../../../src/core/workloads/events.ts";
import { whyNotReady } from "../../../src/core/workloads/pod-trouble.ts";
import { isBack, withPods } from "../../../src/core/workloads/target.ts";
import { openContext, systemClock } from "../../../src/run/context.ts";
import { OptionalReads } from "../../../src/steps/shared/optional.ts";
import { surveyWorkloads } from "../../../src/steps/workloads/read-workloads.ts";
import { nodePodsBaseline, waitForNode } from "../../../src/steps/workloads/wait-for-node.ts";

const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const pod = (status: object, metadata = {}, spec = {}): any => ({
  metadata: { namespace: "shop", name: "web-1", uid: "u1", ...metadata },
  spec: { nodeName: "node1", ...spec },
  status,
});
const ownedBy = (kind: string, name: string) => ({
  ownerReferences: [{ apiVersion: "apps/v1", kind, name, controller: true }],
});
const waiting = (reason: string) => [
  { name: "app", image: "web:2", restartCount: 4, state: { waiting: { reason } } },
];
const unscheduled = (message: string) =>
  pod(
    { conditions: [{ type: "PodScheduled", status: "False", message }] },
    {},
    { nodeName: undefined, volumes: [{ persistentVolumeClaim: { claimName: "data" } }] },
  );
const ref = (kind: string, namespace: string, name: string) => ({
  apiVersion: "apps/v1",
  kind,
  namespace,
  name,
});
const target = (more: object): any => ({
  state: { ...ref("Deployment", "shop", "web"), desired: 3, ready: 2 },
  observed: true,
  ...more,
});

test.for([
  [pod({ phase: "Pending", containerStatuses: waiting("ContainerCreating") }), "starting"],
  [pod({ containerStatuses: waiting("ErrImagePull") }), "cannot pull the image web:2 (ErrImagePull)"],
  [
    pod({ initContainerStatuses: waiting("CrashLoopBackOff") }),
    "container app crashes (CrashLoopBackOff, 4 restarts)",
  ],
  [
    pod({ containerStatuses: waiting("CreateContainerConfigError") }),
    "container app cannot start (CreateContainerConfigError)",
  ],
  [
    pod({ phase: "Running", containerStatuses: [{ name: "app" }] }),
    "running, but container app is not ready",
  ],
  [pod({ phase: "Failed", reason: "Evicted" }), "failed (Evicted)"],
  [
    unscheduled("0/1 nodes: 1 Insufficient cpu. preemption: no victims."),
    "unschedulable (0/1 nodes: 1 Insufficient cpu)",
  ],
])("why a pod is not ready, case %#", ([subject, phrase]) => expect(whyNotReady(subject)).toBe(phrase));

test.for([
  [{}, false],
  [{ before: 2 }, true],
  [{ before: 2, observed: false }, false],
  [{ before: 0, observed: false }, true],
  [{ before: 2, pods: [pod(READY), pod(READY, { deletionTimestamp: "now" })] }, false],
] as const)("with 2 of 3 ready and %j, a workload is back: %s", ([more, back]) => {
  expect(isBack(target(more))).toBe(back);
});

test("a Deployment does not count the pods of another that has the same labels", () => {
  const labels = { app: "web", "pod-template-hash": "h" };
  const pods = ["web-h", "canary-h", "adopted"].map((name) =>
    pod(READY, { labels, ...ownedBy("ReplicaSet", name) }),
  );
  expect(withPods([target({ selector: { matchLabels: { app: "web" } } })], pods)[0]!.pods).toEqual([
    pods[0],
    pods[2],
  ]);
});

describe("a diagnosis", () => {
  const claimIs = (phase: string) => ({
    ...noEvidence,
    claims: new Map<string, any>([["shop/data", { metadata: {}, status: { phase } }]]),
  });

  test("blames a claim only while it is unbound, and only if the pod would fit", () => {
    const refused = unscheduled('persistentvolumeclaim "data" not found');
    expect(diagnosePod(refused, "web", claimIs("Pending"))).toMatchObject([{ code: "ClaimPending" }]);
    expect(diagnosePod(refused, "web", claimIs("Bound"))[0]!.message).toBe(
      "a pod of web is not scheduled yet",
    );
    expect(diagnosePod(unscheduled("Insufficient cpu"), "web", claimIs("Pending"))).toMatchObject([
      { code: "PodUnschedulable" },
    ]);
  });

  test("drops a Multi-Attach that an attach has followed", () => {
    const event = (day: number, reason: string): any => ({
      metadata: {},
      involvedObject: { uid: "u1" },
      lastTimestamp: `2025-01-0${day}T00:00:00Z`,
      reason,
      message: "Multi-Attach",
    });
    const events = new EventLog([event(1, "FailedAttachVolume"), event(2, "SuccessfulAttachVolume")]);
    expect(diagnosePod(pod({ phase: "Pending" }), "web", { events })[0]!.message).not.toContain(
      "Multi-Attach",
    );
  });

  test("does not call a StatefulSet idle that waits for its first pod", () => {
    const state = { ...ref("StatefulSet", "shop", "db"), desired: 3, ready: 0 };
    expect(diagnoseWorkload(target({ state, pods: [pod({ phase: "Pending" })] }), noEvidence)).toMatchObject([
      { code: "PodNotReady" },
    ]);
  });
});

test("a drain's workloads cost at most four requests, and forbidden is not deleted", async () => {
  const asked: string[] = [];
  const answer = (found: unknown) => async (kind: string) => {
    asked.push(kind);
    if (kind === "DaemonSet") throw new ApiError(403, "forbidden");
    return found;
  };
  const read = {
    get: answer(undefined),
    list: answer([{ metadata: { namespace: "ns1", name: "web" }, status: { readyReplicas: 1 } }]),
  };
  const [agent, database] = [ref("DaemonSet", "shop", "agent"), ref("StatefulSet", "shop", "db")];
  const refs = [
    agent,
    database,
    database,
    ...Array.from({ length: 30 }, (_, n) => ref("Deployment", `ns${n}`, "web")),
  ];
  const optional = new OptionalReads();

  const survey = await surveyWorkloads({ read } as any, refs, optional);

  expect(asked.sort()).toEqual(["DaemonSet", "Deployment", "StatefulSet"]);
  expect(survey.workloads).toEqual([{ ...ref("Deployment", "ns1", "web"), desired: 1, ready: 1 }]);
  expect([agent, database].map(survey.isDeleted)).toEqual([false, true]);
  expect(optional.findings).toMatchObject([{ code: "Forbidden" }]);
});

describe("a node's own pods", () => {
  test("have keys that outlast them", () => {
    const mirror = pod(READY, { name: "etcd-node1", annotations: { "kubernetes.io/config.mirror": "h" } });
    const pods = [
      mirror,
      pod(READY, ownedBy("DaemonSet", "agent")),
      pod({}, ownedBy("DaemonSet", "broken")),
      pod(READY),
    ];
    expect(nodePodsBaseline(pods)).toEqual(["DaemonSet shop/agent", "Pod shop/etcd-node1"]);
  });

  test("are missed, unless their DaemonSet has been deleted", async () => {
    const read = {
      list: async (kind: string) => (kind === "Node" ? [{ metadata: { name: "node1" }, status: READY }] : []),
      get: async (_: string, { name }: any) => (name === "agent" ? { metadata: {} } : undefined),
    };
    const [context, end] = openContext({
      bind: () => ({ read, write: { stores: false } }) as any,
      clock: systemClock,
      progress() {},
    });

    const findings = await waitForNode(context, {
      name: "node1",
      fresh: false,
      readyPods: ["DaemonSet shop/agent", "DaemonSet shop/deleted"],
    });
    end();

    expect(findings).toMatchObject([{ code: "NoPodsCreated", object: { name: "agent" } }]);
  });
});
