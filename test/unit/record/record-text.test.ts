import { expect, test } from "vitest";
import { presentReport } from "../../../src/cli/record-text.ts";
import { loggedNode, reportOn, rollOf, timesFrom } from "./example.ts";

test("the text of a record tells what its drains warned of", () => {
  const message = "Job shop/import was running, and its pod was evicted\u001b[2J";
  const findings = [{ code: "JobInterrupted", severity: "warning", object: "Pod shop/import-x", message }];
  const report = reportOn({
    roll: rollOf([["a"]]),
    nodes: [loggedNode("a", { times: timesFrom(0, 5, 1), findings })],
  });

  expect(presentReport(report, { output: "text", usual: "", flags: {} })).toMatch(
    /a +JobInterrupted +Pod shop\/import-x: Job shop\/import was running, and its pod was evicted\\u001b/,
  );
});
