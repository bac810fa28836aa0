import { InputError } from "../errors.ts";
import type { LabelSelector } from "./objects.ts";

export type Labels = Record<string, string> | undefined;
export type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

export function meets({ key, operator, values = [] }: Requirement, labels: Labels): boolean {
  const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return Boolean(value) && Number(value) > Number(values[0]);
    case "Lt":
      return Boolean(value) && Number(value) < Number(values[0]);
    default:
      return false;
  }
}

/** As in policy/v1: no selector matches nothing, and an empty one everything. */
export function matches(selector: LabelSelector | undefined | null, labels: Labels): boolean {
  if (!selector) return false;
  for (const key in selector.matchLabels) if (labels?.[key] !== selector.matchLabels[key]) return false;
  return selector.matchExpressions?.every((requirement) => meets(requirement, labels)) ?? true;
}

/** Splits at the commas that stand outside parentheses. */
export function splitTerms(text: string): string[] {
  return text.split(/,(?![^(]*\))/).map((term) => term.trim());
}

const NAME = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
const KEY = `(?:[a-z0-9][a-z0-9.-]*/)?${NAME}`;
const VALUE = `(?:${NAME})?`;
const PRESENCE = new RegExp(`^(!?)\\s*(${KEY})$`);
const COMPARISON = new RegExp(`^(${KEY})\\s*(==?|!=|[<>](?=\\s*\\d+$))\\s*(${VALUE})$`);
const SET = new RegExp(`^(${KEY})\\s+(in|notin)\\s*\\(([^()]*)\\)$`);
const WHOLE_VALUE = new RegExp(`^${VALUE}$`);
const operators: Record<string, string> = { "!=": "NotIn", notin: "NotIn", ">": "Gt", "<": "Lt" };

function parseTerm(term: string): Requirement | undefined {
  const [, negated, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: negated ? "DoesNotExist" : "Exists" };
  const [, key, sign = "", list = ""] = COMPARISON.exec(term) ?? SET.exec(term) ?? [];
  const values = list.split(",").map((value) => value.trim());
  if (!key || !values.every((value) => WHOLE_VALUE.test(value))) return undefined;
  return { key, operator: operators[sign] ?? "In", values };
}

/** Reads a selector as kubectl writes it. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === "") return {};
  const matchExpressions = splitTerms(text).map((term) => {
    const requirement = parseTerm(term);
    if (requirement) return requirement;
    throw new InputError(
      `"${text}" is not a label selector: write terms such as app=web, tier!=db or zone in (a,b)`,
    );
  });
  return { matchExpressions };
}

export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    if (operator === "Gt" || operator === "Lt") return `${key}${operator === "Gt" ? ">" : "<"}${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(",");
}
