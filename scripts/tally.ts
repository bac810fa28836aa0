export interface Tally {
  passed: number;
  failed: number;
}

export const summary = ({ passed, failed }: Tally): string => `${passed} passed, ${failed} failed`;

export const sum = (tallies: Tally[]): Tally => ({
  passed: tallies.reduce((total, { passed }) => total + passed, 0),
  failed: tallies.reduce((total, { failed }) => total + failed, 0),
});

export function finish(total: Tally): void {
  console.log(summary(total));
  process.exitCode = total.failed > 0 ? 1 : 0;
}
