import type { Finding } from "../../core/findings/finding.ts";
import { consentsFor, settingsOf, type Consent, type Settings } from "../../core/findings/settings.ts";
import type { DrainOptions } from "../../options/drain-options.ts";
import { inRole } from "../../options/spelling.ts";

const MOST_ROUNDS = 3;

function applied(drain: DrainOptions, consents: Consent[]): DrainOptions {
  const added = (option: string): string[] =>
    consents.flatMap((one) => ("add" in one && one.add === option ? one.item : []));
  const isSet = (option: string): boolean => consents.some((one) => "set" in one && one.set === option);
  return {
    ...drain,
    surge: drain.surge || isSet("surge"),
    force_pods: [...(drain.force_pods ?? []), ...added("force_pods")],
  };
}

/** A surge and a forced pod change where pods go, and so can bring up errors of their own. */
function changesTheRoll(one: Consent): boolean {
  return "add" in one ? one.add === "force_pods" : one.set === "surge";
}

/** The settings with which a plan would pass. `replan` gives its findings under other options. */
export function settingsToPass(
  found: Finding[],
  drain: DrainOptions,
  replan: (drain: DrainOptions) => Finding[],
): Settings {
  const tried: Consent[] = [];
  let findings = found;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const changes = consentsFor(findings).filter(changesTheRoll);
    if (changes.length === 0) break;
    tried.push(...changes);
    findings = replan(applied(drain, tried));
  }
  return settingsOf([...tried, ...consentsFor(findings)], findings, inRole);
}
