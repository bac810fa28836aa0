import { pathOf } from "../kube/objects.ts";
import { groupBy } from "../text.ts";
import { isError, type Code, type Finding } from "./finding.ts";
import { flagFor, type Front, type RemedyPart, type Setting } from "./remedy.ts";

/** A setting that lifts an error, and what the user agrees to with it. */
export type Consent = Setting & { code: Code; why: string };

/** What would make a plan pass, ready to paste. */
export interface Settings {
  items: Consent[];
  /** One command-line flag a line. */
  flags: string[];
  /** Lines of YAML, in the role's variables. */
  variables: string[];
  /** The errors that no setting should lift, such as those about nodes and versions. */
  unsolved: number;
}

/** The options that are certain to lift the error whose remedy sets them. */
const lifting = [
  "accept",
  "ignore_daemonsets",
  "discard_emptydir",
  "force_pods",
  "surge",
  "wait_for_jobs",
  "skip_wait_for_delete_timeout",
];

/** Accepting these risks data, so it is never suggested. */
const unsafe: Code[] = ["GateClosed", "QuorumAtRisk"];

function isSetting(part: RemedyPart): part is Setting {
  return typeof part !== "string" && !("option" in part);
}

function settingFor(one: Finding): Setting | undefined {
  const named = one.remedy_parts?.find(isSetting);
  if (named && lifting.includes(nameOf(named))) return named;
  if (unsafe.includes(one.code)) return undefined;
  const subject = one.workload ?? one.object;
  return subject.namespace && !one.firm
    ? { add: "accept", item: `${one.code}:${pathOf(subject)}` }
    : undefined;
}

function nameOf(setting: Setting): string {
  return "add" in setting ? setting.add : setting.set;
}

function keyOf(setting: Setting): string {
  return "add" in setting ? `${setting.add} ${setting.item}` : setting.set;
}

function isAcceptance(setting: Setting): boolean {
  return nameOf(setting) === "accept";
}

/** One for each workload and cause. */
export function consentsFor(findings: Finding[]): Consent[] {
  const all = findings.filter(isError).flatMap((one): Consent[] => {
    const setting = settingFor(one);
    if (!setting) return [];
    const why = one.remedy_parts?.includes(setting) ? one.message : "not fixed: the roll may stop here";
    return [{ ...setting, code: one.code, why }];
  });
  return [...groupBy(all, keyOf).values()].map(([first]) => first);
}

/** Nested YAML, from the dotted names that the role has for the options. */
function variablesFor(consents: Consent[], inRole: Front): string[] {
  const lines: string[] = [];
  let open: string[] = [];
  const byPath = [...groupBy(consents, (one) => inRole(nameOf(one)))].sort(([a], [b]) => b.localeCompare(a));
  for (const [dotted, alike] of byPath) {
    const path = dotted.split(".");
    const [first] = alike;
    for (const [depth, key] of path.entries()) {
      const isLast = depth === path.length - 1;
      if (!isLast && path.slice(0, depth + 1).every((one, at) => one === open[at])) continue;
      lines.push(`${"  ".repeat(depth)}${key}:${isLast && "set" in first ? ` ${first.to}` : ""}`);
    }
    open = path;
    for (const one of alike)
      if ("add" in one)
        lines.push(
          `${"  ".repeat(path.length)}- ${JSON.stringify(one.item)}  # ${one.why.replace(/\s+/g, " ")}`,
        );
  }
  return lines;
}

export function settingsOf(consents: Consent[], findings: Finding[], inRole: Front): Settings {
  const rank = (one: Consent): string => `${isAcceptance(one) ? 2 : "add" in one ? 1 : 0} ${keyOf(one)}`;
  const items = consents.toSorted((a, b) => rank(a).localeCompare(rank(b)));
  return {
    items,
    flags: items.map((one) => flagFor(one, (option) => `--${option.replaceAll("_", "-")}`)),
    // The role always leaves DaemonSet pods.
    variables: variablesFor(
      items.filter((one) => nameOf(one) !== "ignore_daemonsets"),
      inRole,
    ),
    unsolved: findings.filter((one) => isError(one) && !settingFor(one)).length,
  };
}
