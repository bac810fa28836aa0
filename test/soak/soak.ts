import { COUNTERS, runTrial, type Trial } from "./trial.ts";

export interface SoakOptions {
  seed: number;
  drains: number;
  /** How many run at once. */
  lanes: number;
  /** The first trial's number. */
  from?: number;
  onTrial?(trial: Trial): void;
}

export async function soak({ seed, drains, lanes, from = 1, onTrial }: SoakOptions): Promise<Trial[]> {
  const waiting = Array.from({ length: drains }, (_, index) => from + index).values();
  const trials: Trial[] = [];
  const lane = async (): Promise<void> => {
    for (const number of waiting) {
      const trial = await runTrial(seed, number);
      trials.push(trial);
      onTrial?.(trial);
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return trials;
}

/** What went wrong in a trial, and how to see it again. Undefined if nothing did. */
export function complaintAbout({ number, violations, log }: Trial, seed: number): string | undefined {
  const wrongs = COUNTERS.flatMap((counter) => violations[counter].map((detail) => `${counter}: ${detail}`));
  if (wrongs.length === 0) return undefined;
  return [
    `Drain ${number} (npm run soak -- --seed ${seed} --from ${number} --drains 1)`,
    ...wrongs,
    ...log,
  ].join("\n");
}
