export interface Version {
  major: number;
  minor: number;
  patch?: number;
  /** What a distribution appends, such as "+k3s1". */
  suffix: string;
}

export function parseVersion(text: string): Version | undefined {
  const [, major, minor, patch, suffix = ""] = /^v?(\d+)\.(\d+)(?:\.(\d+)([-+][\w.+-]+)?)?$/.exec(text) ?? [];
  if (!major) return undefined;
  return { major: Number(major), minor: Number(minor), patch: patch ? Number(patch) : undefined, suffix };
}

/** Compares only what the target spells out: v1.34.3+k3s1 is at 1.34 and at v1.34.3. */
export function isAtVersion(actual: string | undefined, target: string): boolean {
  const [have, want] = [parseVersion(actual ?? ""), parseVersion(target)];
  if (!have || !want) return false;
  return (
    have.major === want.major &&
    have.minor === want.minor &&
    (want.patch === undefined || have.patch === want.patch) &&
    (want.suffix === "" || have.suffix === want.suffix)
  );
}
