import { finding, type Finding } from "../findings/finding.ts";
import { refTo, type Lease } from "../kube/objects.ts";

/** Of both the Lease and the ConfigMap. */
export const ROLL_NAME = "slipway-roll";

export interface Holding {
  holder: string;
  expires: string;
}

/** Who holds the lock; undefined where it is free or has expired. */
export function holdingOf(lease: Lease | undefined, now: number): Holding | undefined {
  const { holderIdentity: holder, renewTime = "", leaseDurationSeconds = 0 } = lease?.spec ?? {};
  const expires = Date.parse(renewTime) + leaseDurationSeconds * 1000;
  return holder && expires > now ? { holder, expires: new Date(expires).toISOString() } : undefined;
}

export function leaseSpec(holder: string, seconds: number, now: number): NonNullable<Lease["spec"]> {
  const renewTime = new Date(now).toISOString().replace("Z", "000Z");
  return { holderIdentity: holder, leaseDurationSeconds: Math.ceil(seconds), renewTime };
}

export function lockedBy(lease: Lease, { holder, expires }: Holding): Finding {
  return finding(
    "error",
    "RollLocked",
    refTo("Lease", lease),
    `another roll holds the lock: ${holder}, until ${expires} unless it renews it`,
    "wait for it; if that run is dead, run again with slipway_takeover=true, or run slipway abort",
  );
}

export function lockLost(namespace: string, lease: Lease | undefined): Finding {
  const holder = lease?.spec?.holderIdentity;
  const how = holder
    ? `${holder} has taken the lock over`
    : "the roll was aborted or stopped, and its lock released";
  const object = { kind: "Lease", namespace, name: ROLL_NAME };
  return finding("error", "RollLocked", object, how, "see slipway status before running again");
}
