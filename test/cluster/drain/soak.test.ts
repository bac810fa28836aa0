import { expect, test } from "vitest";
import { complaintAbout, soak } from "../../soak/soak.ts";

test("drains that are faulted, killed and run again do no harm", async () => {
  const seed = 1;

  const trials = await soak({ seed, drains: 8, lanes: 8 });

  expect(trials.flatMap((trial) => complaintAbout(trial, seed) ?? []).join("\n\n")).toBe("");
  for (const what of ["faults", "SIGKILLs", "surges", "admin cordons", "evictions"]) {
    expect(trials.map(({ endured }) => endured[what]).filter(Boolean), what).not.toEqual([]);
  }
});
