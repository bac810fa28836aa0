import type { Finding, Severity } from "../core/findings/finding.ts";
import { titleOf } from "../core/kube/objects.ts";
import { groupBy } from "../core/text.ts";
import { markup, type Content, type Html } from "./html.ts";
import { style } from "./style.ts";

export type Tone = Severity | "clear";

export interface Heading {
  /** What kind of page it is. */
  kind: string;
  verdict: string;
  tally: string;
  tone: Tone;
}

/** A page for a change ticket: no script, and nothing that it fetches. */
export function pageOf({ kind, verdict, tally, tone }: Heading, body: Content, footer: string): string {
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${kind}: ${verdict}</title>
<style>${style}</style>
</head>
<body>
<header class="${tone}">
<p>${kind}</p>
<h1>${verdict}</h1>
<p>${tally}</p>
</header>
${body}
<footer>${footer}</footer>
</body>
</html>
`.source;
}

type Facts = Record<string, string | number | undefined>;

/** Each group begins a new line. */
export function factsOf(...groups: Facts[]): Html {
  const lines = groups.map((facts) =>
    Object.entries(facts).map(
      ([name, value]) => value !== undefined && markup`<div><dt>${name}</dt><dd>${value}</dd></div>`,
    ),
  );
  return markup`<dl>${lines.map((line, index) => [index > 0 && markup`<div class="line"></div>`, line])}</dl>\n`;
}

export function sectionOf(id: string, heading: string, ...body: Content[]): Html {
  return markup`<section id="${id}"><h2>${heading}</h2>${body}</section>\n`;
}

export interface Row {
  tone?: Tone;
  cells: Content[];
  /** A line under the cells. */
  more?: string;
}

export function tableOf(heads: string[], rows: Row[]): Html {
  const head = heads.map((text) => markup`<th scope="col">${text}</th>`);
  const body = rows.map(({ tone, cells, more }) => [
    markup`<tr${tone && markup` class="${tone}"`}>${cells.map((cell) => markup`<td>${cell}</td>`)}</tr>\n`,
    Boolean(more) &&
      markup`<tr class="more ${tone}"><td></td><td colspan="${heads.length - 1}"><small>${more}</small></td></tr>\n`,
  ]);
  return markup`<div class="wide"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

export function sentence(text: string): string {
  return text.replace(/^\w/, (letter) => letter.toUpperCase()).replace(/\.?$/, ".");
}

type Shown = Pick<Finding, "severity" | "code" | "object" | "message" | "node"> & { remedy?: string };

/** Findings that differ only in their object. */
export type Cause = [Shown, ...Shown[]];

export function causesOf(findings: Shown[]): Cause[] {
  return [
    ...groupBy(findings, (one) => [one.severity, one.code, one.message, one.remedy].join("\n")).values(),
  ];
}

/** Every object is named: a printed page cannot be unfolded. */
export function cardOf(cause: Cause, id?: string): Html {
  const [{ severity, code, message, remedy }] = cause;
  const [first, ...others] = cause.map(({ object, node }) =>
    node && node !== object.name ? `${titleOf(object)} on ${node}` : titleOf(object),
  );
  return markup`<article class="${severity}"${id && markup` id="${id}"`}>
<h3><code>${code}</code>${first}${others.length > 0 && markup` <small>and ${others.length} more</small>`}</h3>
<p>${sentence(message)}</p>
${remedy && markup`<p><b>Remedy:</b> ${remedy}.</p>`}
${others.length > 0 && markup`<ul>${others.map((other) => markup`<li>${other}</li>`)}</ul>`}
</article>\n`;
}
