import { accepting, isError, summarize, type Finding } from "../core/findings/finding.ts";
import { printable } from "../core/text.ts";
import type { Outcome } from "../steps/shared/step.ts";

/** What a module prints, and the CLI with `--output json`. */
export interface Result {
  changed: boolean;
  failed: boolean;
  msg: string;
  findings: Finding[];
  warnings: string[];
  diff?: { before: string; after: string };
}

export interface Leniency {
  accept?: readonly string[];
  fail_on?: string;
}

export function resultOf(outcome: Outcome, changed: boolean, { accept, fail_on }: Leniency): Result {
  const { msg, failed = false, findings: found, ...extra } = outcome;
  const findings = accepting(found, accept).map(({ firm, ...shown }) => shown);
  const errors = findings.filter(isError);
  return {
    changed,
    failed: failed || (errors.length > 0 && fail_on !== "never"),
    msg: [msg, ...summarize(errors)].map(printable).join("\n"),
    ...extra,
    findings,
    warnings: summarize(findings.filter(({ severity }) => severity === "warning")).map(printable),
  };
}

/** Shorter strings would match ordinary words, and so give themselves away. */
const SHORTEST_SECRET = 6;

export function redact<T>(value: T, secrets: string[]): T {
  const json = JSON.stringify(value);
  const present = secrets.filter(
    (secret) => secret.length >= SHORTEST_SECRET && json.includes(JSON.stringify(secret).slice(1, -1)),
  );
  if (present.length === 0) return value;
  const hide = (text: string): string =>
    present.reduce((rest, secret) => rest.replaceAll(secret, "********"), text);
  return JSON.parse(json, (_key, item: unknown) => (typeof item === "string" ? hide(item) : item)) as T;
}

/** JSON that is also safe to show in a terminal. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
