import { pathOf } from "../core/kube/objects.ts";
import { duration, secondsBetween } from "../core/record/time.ts";
import { failureOf } from "../core/record/words.ts";
import { printable, waitingLines } from "../core/text.ts";
import type { Status } from "../steps/roll/status.ts";
import type { View } from "./subcommand.ts";
import { table } from "./text.ts";

const MOST_WAITS = 20;

function nodeTable(nodes: Status["nodes"]): string {
  const rows = nodes.map(({ wave, name, phase, schedulable, ready, version = "" }) => [
    String(wave ?? "-"),
    name,
    phase,
    phase === "gone" ? "" : `${ready ? "Ready" : "NotReady"}${schedulable ? "" : ", cordoned"}`,
    version,
  ]);
  return table([["WAVE", "NODE", "PHASE", "STATE", "VERSION"], ...rows]);
}

function waitLines({ headline, since, waiting }: NonNullable<Status["waiting"]>): string[] {
  return [
    `Waiting for ${duration(Math.round(secondsBetween(since, new Date().toISOString())))}: ${headline}`,
    ...waitingLines(waiting, MOST_WAITS),
  ];
}

/** What needs attention comes after the table, where it stays on the screen. */
export function presentStatus(result: Partial<Status>, { output, usual }: View): string | undefined {
  if (output !== "text") return undefined;
  const { roll, nodes = [], surges = [], waiting } = result;
  const notes = [
    ...(roll?.runner ? [`Run by ${roll.runner}`] : []),
    ...surges.map(
      (one) => `Deployment ${pathOf(one)} is surged from ${one.from} to ${one.to} for ${one.node}`,
    ),
    ...(waiting ? waitLines(waiting) : []),
    ...nodes.flatMap(({ name, failure }) => (failure ? [failureOf(name, failure)] : [])),
  ];
  return [usual, ...(nodes.length > 0 ? [nodeTable(nodes)] : []), ...notes.map(printable)].join("\n");
}
