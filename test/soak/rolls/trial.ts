import { Cluster } from "../../support/cluster.ts";
import { Dice } from "../dice.ts";
import type { Trial } from "../soak.ts";
import { expireStaleEntries } from "../stale-entries.ts";
import { MISHAPS } from "./mishaps.ts";
import { Referee } from "./referee.ts";
import { Runs } from "./runs.ts";
import { setScene } from "./scene.ts";

/** Trials take these in turn, so that a few dozen of them meet every one. */
const TURNS = [1, 2, 3, 4, 5].flatMap((round) =>
  Object.keys(MISHAPS).filter((name) => MISHAPS[name]![1] >= round),
);

/** One roll under faults and a mishap, and then run again until it is over: at last with no faults. */
export async function runRoll(seed: number, number: number): Promise<Trial> {
  const name = `${seed}/roll ${number}`;
  const mishap = TURNS[(number - 1) % TURNS.length]!;
  const cluster = await Cluster.open({ shared: true });
  const ended = new AbortController();
  const staleEntries = expireStaleEntries(cluster, ended.signal);
  try {
    const scene = await setScene(cluster, new Dice(`${name}/scene`));
    const referee = await Referee.start(cluster, scene);
    const runs = new Runs(cluster, scene, referee, name);
    runs.log.push(`${mishap}: ${JSON.stringify({ ...scene, deployments: undefined })}`);

    const happened = await MISHAPS[mishap]![0](runs, new Dice(`${name}/mishap`));
    for (const faults of [true, false]) if (!runs.isOver) await runs.run({ faults });
    if (!runs.isOver) referee.count("unfinished reruns", (await referee.undone()).join(", ") || "it failed");
    await referee.sawRollEnd();

    const endured = {
      runs: runs.count,
      evictions: (await cluster.audit.evictions()).length,
      faults: runs.faults,
      "rolls with pools": Number("slipway_pools" in scene.vars),
      "rolls of several plays": Number(scene.inPlays),
      [mishap]: Number(happened),
    };
    return { number, violations: referee.violations, endured, log: runs.log };
  } finally {
    ended.abort();
    await staleEntries;
    await cluster.close();
  }
}
