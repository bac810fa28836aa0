import type { Finding, Severity } from "../core/findings/finding.ts";
import type { Impact } from "../core/plan/impact.ts";
import { outlineWaves, type PlanOutline, type WaveOutline } from "../core/plan/outline.ts";
import { duration, minuteOf } from "../core/record/time.ts";
import { count, groupBy } from "../core/text.ts";
import { markup, type Content, type Html } from "./html.ts";
import { cardOf, causesOf, factsOf, pageOf, sectionOf, sentence, tableOf, type Row } from "./page.ts";
import { darkServicesOf, impactFacts, lossesOf, restartsOf } from "./plan-impact.ts";

const hasImpact = (plan: PlanOutline): plan is PlanOutline & Impact => plan.restarts !== undefined;

const headings: Record<Severity, string> = { error: "Blockers", warning: "Warnings", info: "Notes" };

/** The plan as a change ticket. `settings` are further facts to state, by their labels. */
export function planPage(
  plan: PlanOutline,
  findings: Finding[],
  settings: Record<string, string> = {},
): string {
  const causes = causesOf(findings);
  const anchors = new Map<string | undefined, number>();
  for (const [index, cause] of causes.entries())
    for (const { node } of cause) if (!anchors.has(node)) anchors.set(node, index);
  const cardsOf = (severity: Severity): Content => {
    const cards = causes.flatMap((cause, index) =>
      cause[0].severity === severity ? [cardOf(cause, `finding-${index}`)] : [],
    );
    return cards.length > 0 && sectionOf(severity, headings[severity], cards);
  };
  const heading = {
    kind: "Upgrade plan",
    verdict: plan.feasible ? "This roll is feasible" : "This roll is not feasible",
    tally: tallyOf(findings),
    tone: plan.feasible ? "clear" : "error",
  } as const;
  const body = [
    planFacts(plan, settings),
    plan.estimate &&
      markup`<p id="basis"><small><b>About the forecast.</b> ${sentence(plan.estimate.basis)}</small></p>`,
    cardsOf("error"),
    settingsOf(plan),
    hasImpact(plan) && [lossesOf(plan), darkServicesOf(plan)],
    wavesOf(plan, outlineWaves(plan, findings), anchors),
    plan.up_to_date.length > 0 &&
      sectionOf(
        "up-to-date",
        `Already at ${plan.target_version}`,
        markup`<p>${plan.up_to_date.join(", ")}</p>`,
      ),
    gatesOf(plan),
    hasImpact(plan) && restartsOf(plan, findings),
    cardsOf("warning"),
    cardsOf("info"),
  ];
  return pageOf(
    heading,
    body,
    "Made by slipway, from a model of the scheduler. It holds for the cluster as it was read.",
  );
}

function tallyOf(findings: Finding[]): string {
  const having = (severity: Severity): Finding[] => findings.filter((one) => one.severity === severity);
  const nodes = new Set(having("error").flatMap(({ node }) => node ?? [])).size;
  const where = nodes > 0 ? ` on ${count(nodes, "node")}` : "";
  return `${count(having("error").length, "blocker")}${where}, and ${count(having("warning").length, "warning")}`;
}

function kubeletsOf({ nodes, waves }: PlanOutline): string | undefined {
  const rolled = new Set(waves.flat());
  const byVersion = groupBy(
    nodes.filter(({ name }) => rolled.has(name)),
    ({ kubelet_version = "unknown" }) => kubelet_version,
  );
  const versions = [...byVersion].map(([version, alike]) =>
    byVersion.size > 1 ? `${version} (${count(alike.length, "node")})` : version,
  );
  return versions.join(", ") || undefined;
}

function planFacts(plan: PlanOutline, settings: Record<string, string>): Html {
  return factsOf(
    {
      "Nodes to upgrade": plan.waves.flat().length,
      Waves: plan.waves.length,
      "Most nodes at a time": plan.max_unavailable,
      Forecast: plan.estimate && duration(plan.estimate.seconds),
      ...(hasImpact(plan) && impactFacts(plan)),
    },
    {
      Context: plan.context,
      "Kubelets now": kubeletsOf(plan),
      "Target version": plan.target_version,
      "API server": plan.server_version,
      "Cluster read at": plan.taken_at && minuteOf(plan.taken_at),
      "Read from": plan.read_from,
      Options: plan.assumes.join("; ") || "none",
      ...settings,
    },
  );
}

function settingsOf({ settings }: PlanOutline): Content {
  if (!settings?.variables.length) return false;
  const rest =
    settings.unsolved > 0
      ? `, once ${count(settings.unsolved, "other blocker is", "other blockers are")} fixed`
      : "";
  return sectionOf(
    "settings",
    "Settings that would pass",
    markup`<p>The plan passes with these variables${rest}. Read each line first: it gives something up.</p>`,
    markup`<pre>${settings.variables.map((line) => markup`${line}\n`)}</pre>`,
  );
}

function gatesOf({ gates = [] }: PlanOutline): Content {
  const rows = gates.map(({ name, open, reason }): Row => ({
    tone: open ? undefined : "error",
    cells: [name, open ? "open" : "closed", reason],
  }));
  return rows.length > 0 && sectionOf("gates", "Gates", tableOf(["Gate", "Now", "Why"], rows));
}

function wavesOf(
  { estimate }: PlanOutline,
  waves: WaveOutline[],
  anchors: Map<string | undefined, number>,
): Content {
  const zones = [...new Set(waves.map(({ zone }) => zone))].sort();
  const hasNarrow = waves.some(({ narrowed }) => narrowed);
  const rows = waves.map(({ number, role, zone, pool, nodes, seconds, narrowed }) => {
    const chips = nodes.map((node) => chipOf(node, anchors.get(node.name)));
    const cells = zones.map((column) => markup`<td class="zone">${column === zone && chips}</td>`);
    const time = estimate && markup`<td class="aside time">${duration(seconds ?? 0)}</td>`;
    const why = hasNarrow && markup`<td class="aside why"><small>${narrowed}</small></td>`;
    return markup`<tr><th scope="row">${number} <small>${[role, pool].filter(Boolean).join(", ")}</small></th>${cells}${time}${why}</tr>\n`;
  });
  const heads = [
    "Wave",
    ...zones.map((zone) => zone ?? (zones.length > 1 ? "No zone" : "Nodes")),
    ...(estimate ? ["Forecast"] : []),
    ...(hasNarrow ? ["Why fewer nodes than asked"] : []),
  ].map((text) => markup`<th scope="col">${text}</th>`);
  return (
    waves.length > 0 &&
    sectionOf(
      "waves",
      "Nodes by wave and zone",
      markup`<div class="wide"><table><thead><tr>${heads}</tr></thead><tbody>${rows}</tbody></table></div>`,
    )
  );
}

function chipOf(
  { name, pods, kubelet_version, errors, warnings }: WaveOutline["nodes"][number],
  anchor?: number,
): Html {
  const title = [count(pods, "pod"), kubelet_version].filter(Boolean).join(", kubelet ");
  if (errors + warnings === 0) return markup`<span class="node clear" title="${title}">${name}</span>`;
  const [tone, note] =
    errors > 0 ? ["error", count(errors, "blocker")] : ["warning", count(warnings, "warning")];
  return markup`<a class="node ${tone}" title="${title}" href="#finding-${anchor}">${name} <small>${note}</small></a>`;
}
