import { DUMP_COMMAND } from "../../../src/core/snapshot/snapshot.ts";
import { expect, temporaryFile, test, type Manifest } from "../../support/index.ts";

const errorsOf = ({ findings }: Manifest): string[] =>
  findings
    .filter(({ severity }: Manifest) => severity === "error")
    .map(({ code, node }: Manifest) => `${code} ${node}`)
    .sort();

test("five blockers are named in one run, alike from the cluster, a snapshot and kubectl's dumps", async ({
  cluster,
}) => {
  const [node1, node2, node3, node4, node5] = await cluster.nodes(5);
  const secretive = {
    annotations: { note: "hush-note" },
    podSpec: {
      containers: [
        {
          name: "app",
          image: "hush-image",
          command: ["hush-command"],
          args: ["hush-arg"],
          env: [{ name: "KEY", value: "hush-value" }],
        },
      ],
    },
  };
  const [, , api, twice, pinned] = await Promise.all([
    cluster.pod({ on: node1, ...secretive }),
    cluster.deployment({ on: node2, volumes: [{ name: "tmp", emptyDir: {} }], ...secretive }),
    cluster.deployment({ on: node3, spec: { strategy: { type: "Recreate" } } }),
    cluster.deployment({ on: node4 }),
    cluster.statefulSet({
      replicas: 2,
      storage: true,
      podSpec: { nodeSelector: { "kubernetes.io/hostname": node5 } },
    }),
  ]);
  await Promise.all([
    cluster.budget(api, { minAvailable: 1 }),
    ...[twice, twice, pinned].map((over) => cluster.budget(over, { maxUnavailable: 1 })),
  ]);

  const live = await cluster.runModule("upgrade_plan", { chunk_size: 2 });

  expect(live).toMatchObject({ changed: false, failed: true, feasible: false });
  expect(live.read_from).toMatch(/^https:\/\/127\.0\.0\.1:\d+$/);
  expect(errorsOf(live)).toEqual([
    "BudgetNeverAllows node3",
    "BudgetOverlap node4",
    "LocalData node2",
    "PinnedToNode node5",
    "UnmanagedPod node1",
  ]);
  expect(await cluster.audit.writes()).toEqual([]);

  const dump = DUMP_COMMAND.split(" ").slice(1, -1);
  const files = await Promise.all([
    cluster.runCli(["snapshot"]),
    cluster.kubectl([...dump, "json"]),
    cluster.kubectl([...dump, "yaml"]),
  ]);
  expect(files.map(({ stdout }) => stdout.includes("hush"))).toEqual([false, true, true]);
  for (const { stdout } of files) {
    const offline = await cluster.runModule("upgrade_plan", { snapshot: temporaryFile("dump", stdout) });
    expect(offline).toMatchObject({ waves: live.waves, findings: live.findings });
  }
});

test.concurrent(
  "an account that may list only nodes and pods gets a plan, and is told what it lacks",
  async ({ cluster }) => {
    const node = await cluster.node();
    const { kubeconfig } = await cluster.account([
      { apiGroups: [""], resources: ["nodes", "pods"], verbs: ["list"] },
    ]);

    const result = await cluster.runModule("upgrade_plan", { kubeconfig, selector: cluster.nodeSelector });

    expect(result).toMatchObject({ feasible: true, waves: [[node]] });
    expect(result.findings).toContainEqual(
      expect.objectContaining({
        code: "Forbidden",
        severity: "warning",
        message: expect.stringContaining("budgets were not consulted"),
      }),
    );
  },
);

test.concurrent("a node that was cordoned outside a roll, by any tool, is a warning", async ({ cluster }) => {
  const [plain, admins, ours] = await cluster.nodes(3);
  await cluster.cordon(admins);
  await cluster.runCli(["cordon", ours]);

  const { waves, findings } = (await cluster.runCli(["plan", plain, admins, ours, "-o", "json"])).json();

  expect(waves).toEqual([[plain], [admins], [ours]]);
  expect(findings.filter(({ node }: Manifest) => cluster.nodeNames.includes(node))).toMatchObject([
    { code: "ForeignCordon", node: admins },
    { code: "ForeignCordon", node: ours },
  ]);
});
