import { expect, temporaryFile, test } from "../../support/index.ts";
import { OPERATOR_STATES } from "../../support/operator-states.ts";
import { installKinds } from "../../support/operators/kinds.ts";
import { codesOf } from "../../support/results.ts";
import { etcdPod } from "../../support/stacked-etcd.ts";

test("the plan shows gates and the quorum, alike from the cluster and from a snapshot", async ({
  cluster,
}) => {
  const nodes = await cluster.nodes(3, { controlPlane: true });
  const pods = await Promise.all(nodes.map((node) => etcdPod(cluster, node)));
  await cluster.behave(pods[2]!, { state: "unready" });
  await installKinds(cluster, "Volume", "Cluster");
  const { longhorn, "cloudnative-pg": postgres } = OPERATOR_STATES;
  const { object } = postgres.states.hibernated;
  await cluster.create({ ...longhorn.states.degraded.object, kind: "Volume", metadata: { name: "data" } });
  await cluster.create({ ...object, kind: "Cluster", metadata: { ...object.metadata, name: "db" } });
  const gates = [{ name: "mine", resource: { api_version: "v1", kind: "Node" }, expr: "true" }];
  const snapshot = temporaryFile("snapshot.json", (await cluster.runCli(["snapshot"])).stdout);

  const [live, saved, text] = await Promise.all([
    cluster.runModule("upgrade_plan", { gates }),
    cluster.runModule("upgrade_plan", { gates, snapshot }),
    cluster.runCli(["plan"]),
  ]);

  for (const result of [live, saved]) {
    expect(result.feasible).toBe(false);
    expect(codesOf(result)).toEqual(["GateClosed", "QuorumAtRisk", "QuorumAtRisk"]);
  }
  expect(live.gates).toEqual([...saved.gates, { name: "mine", open: true, reason: "3 Node objects pass" }]);
  expect(saved.gates).toMatchObject([
    { name: "longhorn", open: false },
    { name: "cloudnative-pg", open: true },
  ]);
  expect(saved.findings).toContainEqual(expect.objectContaining({ object: { kind: "Gate", name: "mine" } }));
  expect(text.stdout).toContain("Gate cloudnative-pg is open");
});

test("what the account may not read stops a plan, until it is left out by name", async ({ cluster }) => {
  const [[node, other]] = await Promise.all([cluster.nodes(2), installKinds(cluster, "Cluster")]);
  const owner = await cluster.create({ kind: "Cluster", metadata: { name: "db" }, spec: { instances: 1 } });
  await cluster.pod({ owner, on: node });
  const { kubeconfig } = await cluster.account([
    { apiGroups: ["", "apps", "policy"], resources: ["*"], verbs: ["get", "list"] },
  ]);
  const plan = (args: object) => cluster.runModule("upgrade_plan", { kubeconfig, nodes: [node], ...args });
  const skip_gates = ["cloudnative-pg"];

  const [unread, named, elsewhere] = await Promise.all([
    plan({}),
    plan({ skip_gates, accept: [`Forbidden:${cluster.namespace}/db`] }),
    plan({ skip_gates, nodes: [other] }),
  ]);

  expect(codesOf(unread).sort()).toEqual(["Forbidden", "GateClosed"]);
  expect([unread.feasible, named.feasible, elsewhere.feasible]).toEqual([false, true, true]);
});
