import type { Manifest } from "../sandbox/api.ts";

/** Each pod's outcome, by its name. */
export const outcomesOf = ({ pods }: Manifest): Record<string, string> =>
  Object.fromEntries(pods.map(({ name, outcome }: Manifest) => [name, outcome]));

/** The codes of the findings that have this severity, sorted. */
export const codesOf = ({ findings }: Manifest, severity = "error"): string[] =>
  findings
    .filter((finding: Manifest) => finding.severity === severity)
    .map(({ code }: Manifest) => code)
    .sort();

export const namesOf = (objects: Manifest[]): string[] => objects.map(({ metadata }) => metadata.name);
