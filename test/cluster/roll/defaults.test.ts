import { expect } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { codesOf } from "../../support/results.ts";
import { phasesOf } from "../../support/roll.ts";
import { begin, begun } from "../../support/run.ts";

// What a roll does for workloads that nobody has told it about.

const gistOf = ({ findings }) =>
  findings.map(({ severity, code, object }) => `${severity} ${code} ${object.name}`).sort();

inLane("slipway plan with no flag says what a check says, and which node may wait", async ({ cluster }) => {
  const [first, second] = await cluster.nodes(2);
  const [api] = await Promise.all([
    cluster.deployment({ name: "api", on: first }),
    cluster.job({ name: "import", on: second }),
    cluster.daemonSet(),
  ]);
  await cluster.budget(api, { minAvailable: 1 });

  const [json, text, check] = await Promise.all([
    cluster.runCli(["plan", "-o", "json"]),
    cluster.runCli(["plan"]),
    begin(cluster, { _ansible_check_mode: true }),
  ]);

  expect([json.status, codesOf(check)]).toEqual([0, []]);
  // Only a run has a lock.
  expect(gistOf(check)).toEqual([...gistOf(json.json()), "warning NotChecked slipway-roll"].sort());
  expect(text.stdout).toMatch(new RegExp(`${second} .*may wait for a Job`));
  expect(JSON.stringify(json.json().estimate)).toContain(`${second} may wait up to 5 min for a Job`);
});

inLane(
  "after the wait, a roll evicts a Job that is retried, and skips the node of one that is not",
  async ({ cluster }) => {
    const [first, second] = await cluster.nodes(2);
    await Promise.all([
      cluster.job({ name: "report", on: first }),
      cluster.job({ name: "import", on: second, spec: { backoffLimit: 0 } }),
    ]);
    const [retried] = await cluster.podsOn(first);
    const run = await begun(cluster, { on_blocked: "skip", drain: { wait_for_jobs: 1 } });

    await run.turn(first);
    const { findings } = await run.turn(second);

    expect(findings.map(({ remedy }) => remedy).join()).toContain(
      `JobInterrupted:${cluster.namespace}/import`,
    );
    expect(await phasesOf(cluster)).toEqual({ [first]: "done", [second]: "pending" });
    expect(await cluster.podsOn(first)).not.toContainEqual(retried);
    expect((await cluster.get(["Job", "import"])).status).toMatchObject({ active: 1, ready: 1 });
  },
);
