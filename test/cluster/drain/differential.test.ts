import { controlPlane, expect, test, type Cluster } from "../../support/index.ts";
import { namesOf } from "../../support/results.ts";

const scratch = [{ name: "scratch", emptyDir: {} }];
const switches = [
  "--force",
  "--ignore-daemonsets",
  "--delete-emptydir-data",
  "--skip-wait-for-delete-timeout=1",
];
const combinations = switches.reduce<string[][]>(
  (all, flag) => all.flatMap((flags) => [flags, [...flags, flag]]),
  [[]],
);

/** One pod of every kind on each node, named KIND-NODE. Those that no rule refuses have the label plain=yes. */
async function everyKindOfPod(cluster: Cluster, nodes: string[]) {
  const nowhere = { podSpec: { nodeSelector: { no: "where" } }, wait: false };
  // With no controller at work, the pods stay just as they are made here.
  await controlPlane.pauseControllers();
  const owners = {
    replica: await cluster.replicaSet(nowhere),
    stateful: await cluster.statefulSet(nowhere),
    job: await cluster.job(nowhere),
    daemon: await cluster.daemonSet(nowhere),
    orphan: { apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "deleted", uid: "1" } },
    custom: { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "w", uid: "2" } },
    bare: undefined,
  };
  const finishes = { phase: "Succeeded" } as const;
  const plain = { labels: { plain: "yes" } };
  const make = (on: string) => [
    ...Object.entries(owners).flatMap(([kind, owner]) => [
      cluster.pod({
        on,
        owner,
        name: `${kind}-${on}`,
        ...(["replica", "stateful", "job", "custom"].includes(kind) && plain),
      }),
      ...(["replica", "daemon", "orphan", "bare"].includes(kind)
        ? [
            cluster.pod({ on, owner, name: `${kind}-scratch-${on}`, volumes: scratch }),
            cluster.pod({ on, owner, name: `${kind}-finished-${on}`, volumes: scratch, finishes, ...plain }),
          ]
        : []),
    ]),
    cluster.mirrorPod({ on, name: `mirror-${on}`, ...plain }),
    cluster.pod({ on, name: `pending-${on}`, owner: owners.replica, state: "pending", ...plain }),
  ];
  await Promise.all(nodes.flatMap(make));
}

test("kubectl and slipway pick the same pods of every kind, under every combination of the flags", async ({
  cluster,
}) => {
  const node = await cluster.node();
  await everyKindOfPod(cluster, [node]);
  const stuck = await cluster.pod({ on: node, name: "stuck", neverStops: true, labels: { plain: "yes" } });
  await cluster.delete(stuck, { gracePeriodSeconds: 1 });
  await cluster.waitFor(stuck, ({ metadata }) => Date.now() - Date.parse(metadata.deletionTimestamp) > 2100);
  const named = (text: string) =>
    [
      ...new Set(
        [...text.matchAll(new RegExp(`${cluster.namespace}/([\\w-]+)`, "g"))].map(([, name]) => name),
      ),
    ].sort();

  let drained = 0;
  for (const flags of combinations.flatMap((flags) => [flags, [...flags, "--pod-selector=plain=yes"]])) {
    const line = ["drain", node, "--dry-run=client", ...flags];
    const [theirs, ours] = await Promise.all([
      cluster.kubectl(line),
      cluster.runCli([...line, "-o", "json"]),
    ]);
    const having = (...outcomes: string[]) =>
      ours
        .json()
        .pods.filter(({ outcome }: any) => outcomes.includes(outcome))
        .map(({ name }: any) => name)
        .sort();

    expect(ours.status, flags.join(" ")).toBe(theirs.status);
    if (theirs.status === 0)
      expect(having("would_evict", "gone"), flags.join(" ")).toEqual(named(theirs.stdout));
    else
      expect(having("blocked"), flags.join(" ")).toEqual(
        named(theirs.stderr.match(/cannot delete.*/g)!.join()),
      );
    drained += Number(theirs.status === 0);
  }
  expect(drained).toBe(14);
});

test("and the same pods really go", async ({ cluster }) => {
  const lines = [
    ["--pod-selector=plain=yes"],
    ["--force", "--ignore-daemonsets", "--delete-emptydir-data"],
    ["--force"],
  ];
  const nodes = await cluster.nodes(6);
  await everyKindOfPod(cluster, nodes);
  const left = async (node: string) =>
    namesOf(await cluster.podsOn(node))
      .map((name) => name.replace(`-${node}`, ""))
      .sort();

  const outcomes = await Promise.all(
    lines.map(async (flags, index) => {
      const [theirs, ours] = nodes.slice(index * 2) as [string, string];
      await Promise.all([
        cluster.kubectl(["drain", theirs, ...flags]),
        cluster.runCli(["drain", ours, ...flags]),
      ]);
      expect(await left(ours)).toEqual(await left(theirs));
      return left(ours);
    }),
  );

  expect(outcomes.map(({ length }) => length)).toEqual([8, 3, 17]);
});
