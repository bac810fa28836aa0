/** "0.4 s", "42 s", "3 min 5 s", "2 h 10 min". */
export function duration(seconds: number): string {
  if (seconds < 9.95) return `${Math.round(seconds * 10) / 10} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  const [amount, large, small] = whole < 3600 ? [whole, "min", "s"] : [Math.round(whole / 60), "h", "min"];
  return `${Math.floor(amount / 60)} ${large}${amount % 60 > 0 ? ` ${amount % 60} ${small}` : ""}`;
}

/** "2027-01-02 03:04 UTC". */
export function minuteOf(time: string): string {
  return time.replace(/T(\d\d:\d\d).*Z/, " $1 UTC");
}

export function secondsBetween(from: string, to: string): number {
  return Math.max(0, Date.parse(to) - Date.parse(from)) / 1000;
}
