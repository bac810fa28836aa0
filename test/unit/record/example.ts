import { storyOf, summaryOf, withPlan } from "../../../src/core/record/gather.ts";
import { ReadinessLog } from "../../../src/core/record/readiness.ts";
import { reportOf } from "../../../src/core/record/report.ts";
import { stateUnder } from "../../../src/core/roll/state.ts";
import { writeRecord } from "../../../src/core/kube/records.ts";
import type { NodeLog } from "../../../src/core/roll/node-log.ts";
import type { RollRecord } from "../../../src/core/roll/roll-record.ts";

export const START = Date.parse("2027-01-09T21:00:00Z");
export const at = (seconds: number) => new Date(START + seconds * 1000).toISOString();

export function rollOf(waves: string[][], rest: Partial<RollRecord> = {}): RollRecord {
  const basics = { id: "0a1b2c3d", state: "finished", startedAt: at(0), maxUnavailable: 3 } as const;
  return { ...basics, waves, brokenVolumes: [], unreadyNodes: [], ...rest };
}

/** The times of a node that was cordoned at `start`, and whose phases took these seconds. */
export function timesFrom(start: number, ...phases: number[]): NodeLog["times"] {
  const ends = ["drained", "upgrading", "upgraded", "verified", "done"];
  let now = start;
  return {
    cordoned: at(start),
    ...Object.fromEntries(phases.map((took, i) => [ends[i], at((now += took))])),
  };
}

/** A Node as a roll leaves it. */
export function loggedNode(name: string, log?: NodeLog, roll = "0a1b2c3d"): any {
  const phase = log?.times.done ? "done" : "upgrading";
  const annotations = log && { "slipway.k8s/upgrade": writeRecord({ roll, phase, log }) };
  return {
    metadata: { name, uid: name, annotations },
    spec: {},
    status: { nodeInfo: { kubeletVersion: log?.to } },
  };
}

export const deployment = (name: string, ready: number, desired = 3) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  namespace: "shop",
  name,
  ready,
  desired,
});

/** A made-up roll of this many nodes: a canary, and then waves of `width`. */
export function exampleRoll(
  amount: number,
  width: number,
  nameOf = (index: number) => `worker-${index + 1}`,
) {
  const names = Array.from({ length: amount }, (_, index) => nameOf(index));
  const waves = [names.splice(0, 1)];
  while (names.length > 0) waves.push(names.splice(0, width));
  const readiness = new ReadinessLog();
  const note = (name: string, ready: number, desired: number, seconds: number) =>
    readiness.note(name, deployment(name, ready, desired), START + seconds * 1000);
  const apps = ["api", "cart", "search"];
  note("web", 6, 6, 0);
  for (const app of apps) note(app, 8, 8, 0);
  readiness.noteServices(true);
  readiness.resume(START);

  let [now, index] = [5, 0];
  const nodes = waves.flatMap((wave) => {
    const start = now;
    note("web", 5, 6, start + 1);
    note("web", 6, 6, start + 19);
    return wave.map((name) => {
      const phases = [25 + ((++index * 37) % 70), 8, 150 + ((index * 53) % 60), 35, 15 + ((index * 11) % 30)];
      now = Math.max(now, start + 4 + phases.reduce((sum, took) => sum + took));
      const app = apps[index % 3]!;
      note(app, 7, 8, start + 1);
      note(app, 8, 8, start + phases[0]!);
      const evicted = { "Deployment shop/web": 1, [`Deployment shop/${app}`]: 2 };
      return loggedNode(name, {
        times: timesFrom(start, ...phases),
        from: "v1.33.4",
        to: "v1.34.3",
        evicted,
      });
    });
  });
  const predicted = { seconds: 320 * waves.length, waves: waves.map(() => 320) };
  const roll = rollOf(waves, { name: "2027-01-patching", target: "v1.34.3", endedAt: at(now), predicted });
  return { roll, nodes, readiness: readiness.at(START + now * 1000) };
}

export function reportOn({
  roll,
  nodes,
  readiness,
  dark,
}: Omit<ReturnType<typeof exampleRoll>, "readiness"> & { readiness?: any; dark?: any }) {
  const story = withPlan(storyFor(roll, nodes), { findings: [], dark });
  return reportOf(summaryOf(stateUnder({ all: nodes }, roll), story.nodes), story, readiness);
}

export const storyFor = (roll: RollRecord, all: any[], earlier?: any) =>
  storyOf(stateUnder({ all }, roll), earlier);
