import { expect, test } from "vitest";
import { runDrain } from "../../soak/drain.ts";
import { complaintAbout } from "../../soak/soak.ts";
import { inLanes } from "../../support/lanes.ts";

test("drains that are faulted, killed and run again do no harm", async () => {
  const seed = 1;

  const trials = await inLanes({ from: 1, count: 8, lanes: 8 }, (number) => runDrain(seed, number));

  expect(trials.flatMap((trial) => complaintAbout(trial, "drains", seed) ?? []).join("\n\n")).toBe("");
  for (const what of ["faults", "SIGKILLs", "surges", "admin cordons", "evictions"]) {
    expect(trials.map(({ endured }) => endured[what]).filter(Boolean), what).not.toEqual([]);
  }
});
