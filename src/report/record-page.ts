import { pathOf, titleOf } from "../core/kube/objects.ts";
import { phases, type NodeReport, type RollReport, type WorkloadReport } from "../core/record/report.ts";
import { duration, minuteOf } from "../core/record/time.ts";
import {
  caveatsOf,
  darkRowOf,
  isDown,
  lowestOf,
  tallyOf,
  verdictOf,
  versionsOf,
} from "../core/record/words.ts";
import { count } from "../core/text.ts";
import { markup, type Content, type Html } from "./html.ts";
import {
  cardOf,
  causesOf,
  factsOf,
  pageOf,
  sectionOf,
  sentence,
  tableOf,
  type Row,
  type Tone,
} from "./page.ts";
import { phaseNames, timelineOf } from "./timeline.ts";

const tones = {
  finished: "clear",
  failed: "error",
  aborted: "warning",
  paused: "warning",
  running: "info",
} as const;
const outcomeTones: Partial<Record<NodeReport["outcome"], Tone>> = {
  failed: "error",
  skipped: "warning",
  unfinished: "warning",
  gone: "warning",
};

const timeOf = (seconds: number | undefined): string => (seconds === undefined ? "–" : duration(seconds));
const isWorkload = ({ kind }: WorkloadReport): boolean => kind !== "Pod" && kind !== "Job";

/** What a roll did and what it cost, as one page. */
export function recordPage(report: RollReport): string {
  const { roll, nodes, predicted } = report;
  const heading = {
    kind: "Upgrade record",
    verdict: verdictOf(roll).replace("the", "The"),
    tally: tallyOf(report),
    tone: roll.state === "finished" && roll.nodes_done < roll.nodes_total ? "warning" : tones[roll.state],
  } as const;
  const facts = factsOf({
    Took: duration(roll.seconds),
    Predicted: predicted.seconds === undefined ? undefined : duration(predicted.seconds),
    Started: minuteOf(roll.started_at),
    Ended: roll.ended_at && minuteOf(roll.ended_at),
    "Target version": roll.target,
    "Run by": roll.runner,
    "etcd snapshot": roll.etcd_snapshot,
    Id: roll.id,
  });
  const findings = nodes.flatMap((node) => node.findings.map((one) => ({ ...one, node: node.name })));
  const body = [
    facts,
    caveatsOf(report).map((caveat) => markup`<p class="note warning">${sentence(caveat)}</p>`),
    failuresOf(report),
    sectionOf("timeline", "Timeline", timelineOf(report)),
    sectionOf("forecast", "Predicted, and what happened", comparisonOf(report), wavesOf(report)),
    servicesOf(report),
    sectionOf("workloads", "Workloads", workloadsOf(report)),
    sectionOf("nodes", "Nodes", nodesOf(report)),
    findings.length > 0 &&
      sectionOf(
        "findings",
        "Findings",
        causesOf(findings).map((cause) => cardOf(cause)),
      ),
  ];
  return pageOf(
    heading,
    body,
    "Made by slipway. Ready counts are those that each workload's controller reported.",
  );
}

function failuresOf({ roll, nodes }: RollReport): Content {
  const cards = nodes.map(
    ({ name, failure }) =>
      failure &&
      markup`<article class="error"><h3>${name} <small>failed at</small> ${failure.task}</h3><p>${failure.error}</p></article>`,
  );
  const why = roll.stopped && markup`<p>${sentence(roll.stopped)}</p>`;
  return (why || cards.some(Boolean)) && sectionOf("failures", "What stopped it", why, cards);
}

function comparisonOf({ roll, predicted, workloads, observed }: RollReport): Html {
  const down = workloads.filter(isDown);
  const expected = new Set(predicted.downtime?.map(titleOf));
  const list = (lines: string[]): Html[] => lines.map((line) => markup`<div>${line}</div>`);
  const isAllSeen = observed.coverage === "all" && workloads.every((one) => one.observed || !isWorkload(one));
  const none = isAllSeen ? "none" : observed.coverage === "none" ? "not observed" : "none that was observed";
  const isSurprise = predicted.downtime && down.some((one) => !expected.has(titleOf(one)));
  return tableOf(
    ["", "Predicted", "Happened"],
    [
      {
        cells: [
          "Time",
          timeOf(predicted.seconds),
          `${duration(roll.seconds)}${roll.ended_at ? "" : " so far"}`,
        ],
      },
      {
        tone: isSurprise ? "error" : undefined,
        cells: [
          "No ready pod",
          expected.size > 0 ? list([...expected]) : predicted.downtime ? "none" : "–",
          down.length > 0
            ? list(down.map((one) => `${titleOf(one)}, for ${timeOf(one.seconds_at_lowest)}`))
            : none,
        ],
      },
    ],
  );
}

function servicesOf({ dark_services }: RollReport): Content {
  const rows = dark_services.map((one): Row => ({
    tone: one.planned === false ? "error" : undefined,
    cells: darkRowOf(one),
  }));
  return (
    rows.length > 0 &&
    sectionOf("dark", "Services that went dark", tableOf(["Service", "In the plan", "Dark for"], rows))
  );
}

function wavesOf({ waves }: RollReport): Html | false {
  const timed = waves.filter((wave) => (wave.seconds ?? wave.predicted_seconds) !== undefined);
  const longest = Math.max(
    0.001,
    ...timed.flatMap((wave) => [wave.seconds ?? 0, wave.predicted_seconds ?? 0]),
  );
  const barOf = (kind: string, seconds: number | undefined): Html =>
    markup`<span class="meter"><span>${timeOf(seconds)}</span><i class="${kind}" style="width:${((70 * (seconds ?? 0)) / longest).toFixed(1)}%"></i></span>`;
  const rows = timed.map(({ number, nodes, seconds, predicted_seconds }) => ({
    cells: [
      markup`${number} <small>(${count(nodes.length, "node")})</small>`,
      barOf("predicted", predicted_seconds),
      barOf("happened", seconds),
    ],
  }));
  return rows.length > 0 && tableOf(["Wave", "Predicted", "Happened"], rows);
}

function workloadsOf({ workloads }: RollReport): Html {
  if (workloads.length === 0) return markup`<p>No pod was evicted.</p>`;
  const rows = workloads.map((one): Row => ({
    tone: isDown(one) ? "error" : undefined,
    cells: [
      titleOf(one),
      one.evicted,
      lowestOf(one),
      timeOf(one.seconds_at_lowest),
      timeOf(one.seconds_below),
    ],
  }));
  return tableOf(["Workload", "Pods evicted", "Fewest ready", "That low for", "Below normal for"], rows);
}

function nodesOf({ nodes }: RollReport): Html {
  const rows = nodes.map((node): Row => {
    const { name, wave, outcome, evicted, evictions, surges } = node;
    const details = [
      evictions.length > 0 &&
        `evicted ${evictions.map((one) => `${pathOf(one)}${one.pods > 1 ? ` ×${one.pods}` : ""}`).join(", ")}`,
      surges.length > 0 && `surged ${surges.map(pathOf).join(", ")}`,
    ].filter(Boolean);
    return {
      tone: outcomeTones[outcome],
      cells: [
        wave || "–",
        markup`${name} ${outcome !== "done" && markup`<small>${outcome}</small>`}`,
        versionsOf(node),
        ...phases.map((phase) => timeOf(node.phases[phase])),
        evicted,
      ],
      more: details.join("; "),
    };
  });
  return tableOf(
    ["Wave", "Node", "Version", ...phases.map((phase) => phaseNames[phase]), "Pods evicted"],
    rows,
  );
}
