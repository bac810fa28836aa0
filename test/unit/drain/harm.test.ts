import { describe, expect, test } from "vitest";
import { Siblings, type Needs } from "../../../src/core/drain/siblings.ts";
import { clientsByServer } from "../../../src/core/drain/stop-order.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { app, HOST, nodes, planOf } from "../plan/sketch.ts";

describe("data on the host", () => {
  const codesOf = (hostPath: Manifest, mount: Manifest, more: Manifest = {}, count = 2) => {
    const containers = [{ name: "c", volumeMounts: [{ name: "v", ...mount }] }];
    const spec = { containers, volumes: [{ name: "v", hostPath }], ...more };
    const { findings } = planOf([nodes(count), app("wiki", ["n1"], { spec })]);
    return findings.filter(({ severity }) => severity === "error").map(({ code }) => code);
  };

  test.for<[string, Manifest, boolean]>([
    ["/srv/wiki", { mountPath: "/data" }, true],
    ["/var/lib/mysql", { mountPath: "/var/lib/mysql" }, true],
    ["/srv/pihole", { mountPath: "/etc/pihole" }, true],
    ["/srv/catalog", { mountPath: "/devices" }, true],
    ["/var", { mountPath: "/data", subPath: "lib/app" }, true],
    ["/var", { mountPath: "/data", subPath: "log" }, false],
    ["/srv/wiki", { mountPath: "/data", readOnly: true }, false],
    ["/", { mountPath: "/host" }, false],
    ["/dev/", { mountPath: "/host/dev" }, false],
    ["/var/lib/kubelet/plugins/x", { mountPath: "/csi" }, false],
    ["/mnt/k0s/kubelet/plugins/x", { mountPath: "/csi" }, false],
    ["/usr/share/zoneinfo", { mountPath: "/zones" }, false],
    ["/opt/agent/agent.sock", { mountPath: "/s" }, false],
    ["/var/lib/store/a", { mountPath: "/var/log/store" }, false],
    ["/var/lib/store/b", { mountPath: "/var/lib/store/crash" }, false],
    ["/var/lib/store/c", { mountPath: "/run/store" }, false],
  ])("%s mounted as %j is left behind: %s", ([path, mount, isData]) =>
    expect(codesOf({ path }, mount)).toEqual(isData ? ["DataLeftBehind"] : []),
  );

  test("a pod that is held to its node leaves nothing behind", () => {
    const data = [{ path: "/srv/wiki" }, { mountPath: "/data" }] as const;
    expect(codesOf(...data, { nodeSelector: { [HOST]: "n1" } })).toEqual([]);
    expect(codesOf(...data, {}, 1)).toEqual([]);
  });
});

describe("whose turn it is", () => {
  const running = (status: string) => ({ phase: "Running", conditions: [{ type: "Ready", status }] });
  const states: Manifest = {
    ready: running("True"),
    unready: running("False"),
    unschedulable: { phase: "Pending", conditions: [{ type: "PodScheduled", status: "False" }] },
  };
  /** "a ready here" is a pod's name, its state and its node. */
  function podOf(words: string): any {
    const [name, state, nodeName, surged] = words.split(" ");
    const marks = { labels: { "slipway.k8s/surge": "true" }, ownerReferences: [{ kind: "Deployment" }] };
    return {
      metadata: { name, uid: name, ...(surged && marks) },
      spec: { nodeName },
      status: states[state!],
    };
  }
  const alone = ["a ready here"];
  const surged = "a ready here surged";
  const member = { unwritten: "oneAtATime", maySurge: false } as const;

  // Each row: the pods at the start, the pods after that, the seconds for which they stay so, and a's turn.
  test.for<[string[], string[], number, Partial<Needs>, string]>([
    [alone, alone, 0, {}, "surge"],
    [alone, alone, 0, { maySurge: false }, "go"],
    [alone, [surged], 1, {}, "wait"],
    [alone, [surged], 61, {}, "undoSurge"],
    [alone, [surged, "b unready there"], 500, {}, "wait"],
    [alone, [surged, "b ready there"], 0, {}, "go"],
    [alone, [surged, "b unschedulable"], 4, {}, "wait"],
    [alone, [surged, "b unschedulable"], 6, {}, "undoSurge"],
    [alone, [surged, "b unready here"], 0, {}, "undoSurge"],
    [[...alone, "b ready here"], [...alone, "b ready here"], 0, {}, "go"],
    [[...alone, "b ready here"], [...alone, "b ready here"], 0, { otherNode: true }, "surge"],
    [[...alone, "b ready there"], [...alone, "b ready there"], 0, { extraPod: true }, "surge"],
    [[...alone, "b ready here"], [...alone, "c unready there"], 500, {}, "wait"],
    [[...alone, "b ready here"], [...alone, "c unschedulable"], 6, {}, "go"],
    // A standby is never ready while the leader runs.
    [[...alone, "b unready here"], [...alone, "c unready there"], 61, {}, "go"],
    [
      [...alone, "b ready there", "c ready here"],
      [...alone, "b ready there", "d unready there"],
      500,
      member,
      "wait",
    ],
    [
      [...alone, "b ready there", "c ready here"],
      [...alone, "b ready there", "d ready there"],
      0,
      member,
      "go",
    ],
    [[...alone, "b unready there"], [...alone, "b unready there"], 30, member, "wait"],
    [[...alone, "b unready there"], [...alone, "b unready there"], 61, member, "go"],
  ])("%j, then %j for %i s, with %j: %s", ([first, then, seconds, needs, next]) => {
    const isLeaving = ({ spec }: any) => spec.nodeName === "here";
    const siblings = new Siblings({ isLeaving, isEvicted: () => false, doubtMs: 60_000 });
    const see = (pods: string[], now: number) =>
      siblings.observe({ pods: pods.map(podOf), desired: first.length, minReadySeconds: 0 }, now);
    see(first, 1000);
    see(then, 1001);
    see(then, 1001 + seconds * 1000);
    const usual = { unwritten: "lastAvailable", extraPod: false, otherNode: false, maySurge: true } as const;
    expect(siblings.turnOf(podOf(then[0]!), { ...usual, heldClaims: [], ...needs }).next).toBe(next);
  });
});

describe("stop order", () => {
  const pod = (name: string, source: Manifest = {}): any => ({
    pod: {
      metadata: { name, uid: name, namespace: "shop", labels: { app: name } },
      status: { podIPs: [{ ip: `ip-of-${name}` }] },
    },
    volumes: [{ metadata: { name: `pv-${name}` }, spec: source }],
  });
  const spec = { clusterIPs: ["192.0.2.1"], selector: { app: "server" } };
  const service: any = { metadata: { name: "files", namespace: "shop" }, spec };
  const clientsOf = (...pods: any[]) =>
    clientsByServer(pods, [service]).get(pods[0].pod.metadata.uid)?.length;

  test.for<[Manifest, number]>([
    [{ nfs: { server: "192.0.2.1" } }, 1],
    [{ nfs: { server: "files.shop.svc.cluster.local" } }, 1],
    [{ nfs: { server: "ip-of-server" } }, 1],
    [{ csi: { volumeAttributes: { server: "files.shop" } } }, 1],
    [{ csi: { volumeAttributes: { source: "//files.shop.svc/share" } } }, 1],
    [{ iscsi: { targetPortal: "192.0.2.1:3260" } }, 1],
    [{ nfs: { server: "files.shopping.svc" } }, 0],
  ])("a volume %j has the server wait for %i", ([source, count]) =>
    expect(clientsOf(pod("server"), pod("client", source))).toBe(count),
  );

  test("Longhorn's share manager waits for its volume's users", () =>
    expect(clientsOf(pod("share-manager-pv-client"), pod("client"))).toBe(1));

  test("pods that serve each other do not wait", () => {
    const mounting = (name: string) => ({ nfs: { server: `ip-of-${name}` } });
    expect(clientsOf(pod("a", mounting("b")), pod("b", mounting("c")), pod("c", mounting("a")))).toBe(0);
  });
});

test.for([[["n1"]], [[]]])(
  "a plan counts a pod that a killed run has surged as replaced (nodes out: %j)",
  ([inProgress]) => {
    const [successor, ...rest] = app("api", ["n2"], { budget: { minAvailable: 1 } });
    const labels = { app: "api", "slipway.k8s/surge": "true" };
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "Deployment", name: "api" }];
    const metadata = { ...successor!.metadata, name: "old", labels, ownerReferences };
    const surged = { ...successor, metadata, spec: { ...successor!.spec, nodeName: "n1" } };

    const { findings } = planOf([nodes(2), surged, successor!, rest], { inProgress, surge: true });

    expect(findings.filter(({ severity }) => severity !== "info")).toEqual([]);
  },
);
