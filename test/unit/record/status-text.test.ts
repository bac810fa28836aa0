import { expect, test } from "vitest";
import { presentStatus } from "../../../src/cli/status-text.ts";

test("status ends with the wait and a failed node's task and error, as plain text", () => {
  const failure = { task: "Patch", error: "no space\u001b[2J" };
  const since = new Date(Date.now() - 7_200_000).toISOString();
  const text = presentStatus(
    {
      nodes: [{ name: "n1", wave: 1, phase: "upgrading", schedulable: false, ready: true, failure }],
      waiting: {
        headline: "draining n2",
        since,
        waiting: [{ name: "shop/web-1", reason: "its budget allows none" }],
      },
    },
    { output: "text", flags: {}, usual: "the roll is running" },
  );
  expect(text!.split("\n").slice(-3)).toEqual([
    "Waiting for 2 h: draining n2",
    "  shop/web-1: its budget allows none",
    'n1 failed at "Patch": no space\\u001b[2J',
  ]);
});
