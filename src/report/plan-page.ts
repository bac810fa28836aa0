import type { Finding, Severity } from "../core/findings/finding.ts";
import { titleOf } from "../core/kube/objects.ts";
import { outlineWaves, type PlanOutline, type WaveOutline } from "../core/plan/outline.ts";
import { count, groupBy } from "../core/text.ts";
import { markup, type Html } from "./html.ts";
import { style } from "./style.ts";

/** Findings that differ only in their object. */
type Cause = [Finding, ...Finding[]];

const headings: Record<Severity, string> = { error: "Blockers", warning: "Warnings", info: "Notes" };

/** One page for a change ticket: no script, and nothing that it fetches. */
export function planPage(
  plan: PlanOutline,
  findings: Finding[],
  settings: Record<string, string> = {},
): string {
  const causes = [
    ...groupBy(findings, (one) => [one.severity, one.code, one.message, one.remedy].join("\n")).values(),
  ];
  const anchors = new Map<string | undefined, number>();
  for (const [index, cause] of causes.entries())
    for (const { node } of cause) if (!anchors.has(node)) anchors.set(node, index);
  const verdict = plan.feasible ? "This roll is feasible" : "This roll is not feasible";

  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Upgrade plan: ${verdict}</title>
<style>${style}</style>
</head>
<body>
<header class="${plan.feasible ? "clear" : "error"}">
<p>Upgrade plan</p>
<h1>${verdict}</h1>
<p>${tallyOf(findings)}</p>
</header>
${factsOf(plan, settings)}
${wavesOf(outlineWaves(plan, findings), anchors)}
${plan.up_to_date.length > 0 && markup`<h2>Already at ${plan.target_version}</h2><p>${plan.up_to_date.join(", ")}</p>`}
${Object.entries(headings).map(([severity, heading]) => {
  const cards = causes.flatMap((cause, index) =>
    cause[0].severity === severity ? [cardOf(cause, index)] : [],
  );
  return cards.length > 0 && markup`<section><h2>${heading}</h2>${cards}</section>`;
})}
<footer>Made by slipway plan, from a model of the scheduler. It holds for the cluster as it was read.</footer>
</body>
</html>
`.source;
}

function tallyOf(findings: Finding[]): string {
  const having = (severity: Severity): Finding[] => findings.filter((one) => one.severity === severity);
  const nodes = new Set(having("error").flatMap(({ node }) => node ?? [])).size;
  const where = nodes > 0 ? ` on ${count(nodes, "node")}` : "";
  return `${count(having("error").length, "blocker")}${where}, and ${count(having("warning").length, "warning")}`;
}

function factsOf(plan: PlanOutline, settings: Record<string, string>): Html {
  const facts = Object.entries({
    "Nodes to upgrade": plan.waves.flat().length,
    Waves: plan.waves.length,
    "Most nodes at a time": plan.max_unavailable,
    "Target version": plan.target_version,
    "API server": plan.server_version,
    "Cluster read at": plan.taken_at?.replace(/T(\d\d:\d\d).*Z/, " $1 UTC"),
    "Read from": plan.read_from,
    Options: plan.assumes.join("; ") || "none",
    ...settings,
  });
  return markup`<dl>${facts.map(([name, value]) => value !== undefined && markup`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function wavesOf(waves: WaveOutline[], anchors: Map<string | undefined, number>): Html | false {
  const zones = [...new Set(waves.map(({ zone }) => zone))].sort();
  const rows = waves.map(({ number, role, zone, nodes }) => {
    const chips = nodes.map((node) => chipOf(node, anchors.get(node.name)));
    const cells = zones.map((column) => markup`<td>${column === zone && chips}</td>`);
    return markup`<tr><th scope="row">${number} <small>${role}</small></th>${cells}</tr>\n`;
  });
  const heads = zones.map(
    (zone) => markup`<th scope="col">${zone ?? (zones.length > 1 ? "No zone" : "Nodes")}</th>`,
  );
  return (
    waves.length > 0 &&
    markup`<h2>Nodes by wave and zone</h2>
<div class="wide"><table><thead><tr><th scope="col">Wave</th>${heads}</tr></thead><tbody>${rows}</tbody></table></div>`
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

function cardOf(cause: Cause, index: number): Html {
  const [{ severity, code, message, remedy }] = cause;
  const [first, ...others] = cause.map(({ object, node }) =>
    node && node !== object.name ? `${titleOf(object)} on ${node}` : titleOf(object),
  );
  const items = others.map((other) => markup`<li>${other}</li>`);
  return markup`<article class="${severity}" id="finding-${index}">
<h3><code>${code}</code>${first}</h3>
${others.length > 0 && markup`<details${others.length <= 6 && markup` open`}><summary>and ${others.length} more</summary><ul>${items}</ul></details>`}
<p>${message.replace(/^\w/, (letter) => letter.toUpperCase())}.</p>
${remedy !== "" && markup`<p><b>Remedy:</b> ${remedy}.</p>`}
</article>\n`;
}
