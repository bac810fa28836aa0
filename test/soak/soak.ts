export interface Trial {
  number: number;
  /** What went wrong, by counter. Every counter is there. */
  violations: Record<string, string[]>;
  /** What it was put through, for the totals. */
  endured: Record<string, number>;
  /** The faults and each run's last words, for a report. */
  log: string[];
}

export type Part = "drains" | "rolls";

/** What went wrong in a trial, and how to see it again. Undefined if nothing did. */
export function complaintAbout(
  { number, violations, log }: Trial,
  part: Part,
  seed: number,
): string | undefined {
  const wrongs = Object.entries(violations).flatMap(([counter, details]) =>
    details.map((detail) => `${counter}: ${detail}`),
  );
  if (wrongs.length === 0) return undefined;
  const command = `npm run soak -- --only ${part} --seed ${seed} --from ${number} --${part} 1`;
  return [`Trial ${number} (${command})`, ...wrongs, ...log].join("\n");
}

/** Adds up what the trials have under each name. */
export function totals(counts: Record<string, number | string[]>[]): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [name, count] of counts.flatMap((one) => Object.entries(one)))
    sums.set(name, (sums.get(name) ?? 0) + (Array.isArray(count) ? count.length : count));
  return sums;
}
