import { expect, test } from "vitest";
import { runRoll } from "../../soak/rolls/trial.ts";
import { complaintAbout, totals } from "../../soak/soak.ts";
import { inLanes } from "../../support/lanes.ts";

test("whole rolls that are faulted, killed, met by a second run or taken over do no harm", async () => {
  const seed = 1;

  const trials = await inLanes({ from: 1, count: 3, lanes: 3 }, (number) => runRoll(seed, number));

  expect(trials.flatMap((trial) => complaintAbout(trial, "rolls", seed) ?? []).join("\n\n")).toBe("");
  const endured = totals(trials.map((trial) => trial.endured));
  for (const what of ["faults", "evictions", "kills", "second runs", "takeovers"])
    expect(endured.get(what), what).toBeGreaterThan(0);
});
