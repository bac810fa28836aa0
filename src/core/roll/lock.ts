import { finding, type Finding } from "../findings/finding.ts";
import { refTo, type Lease } from "../kube/objects.ts";
import { readRecordIfWhole, writeRecord } from "../kube/records.ts";

/** Of both the Lease and the ConfigMap. */
export const ROLL_NAME = "slipway-roll";

/** The lock of a run that a keeper follows, at most. */
export const KEPT_SECONDS = 30;

export interface Holding {
  holder: string;
  expires: string;
}

/** On the Lease: what its holder has been waiting for, and since when. */
const WAIT_ANNOTATION = "slipway.k8s/waiting";

export interface Wait {
  headline: string;
  since: string;
  waiting: { name: string; reason: string }[];
}

export function waitOf(lease: Lease | undefined): Wait | undefined {
  return readRecordIfWhole<Wait>(
    lease?.metadata.annotations?.[WAIT_ANNOTATION],
    `the annotation ${WAIT_ANNOTATION} on the Lease ${ROLL_NAME}`,
    ({ headline, waiting }) => typeof headline === "string" && Array.isArray(waiting),
  );
}

export function waitPatch(wait: Wait | undefined): { metadata: object } {
  return { metadata: { annotations: { [WAIT_ANNOTATION]: wait ? writeRecord(wait) : null } } };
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
  const ifDead =
    (lease.spec?.leaseDurationSeconds ?? 0) > KEPT_SECONDS
      ? "if that run is dead, run again with slipway_takeover=true, or run slipway abort"
      : "if that run is dead, the lock is free within a minute";
  const message = `another roll holds the lock: ${holder}, until ${expires} unless it renews it`;
  const remedy = `wait for it, and follow it with slipway status --watch; ${ifDead}`;
  return { ...finding("error", "RollLocked", refTo("Lease", lease), message, remedy), firm: true };
}

export const LOCK_LOST = "this run no longer holds the roll's lock";

export function lockLost(namespace: string, lease: Lease | undefined): Finding {
  const holder = lease?.spec?.holderIdentity;
  const how = holder
    ? `${holder} has taken the lock over`
    : "the roll was aborted or stopped, and its lock released";
  const object = { kind: "Lease", namespace, name: ROLL_NAME };
  return {
    ...finding("error", "RollLocked", object, how, "see slipway status before running again"),
    firm: true,
  };
}

export function noKeeper(namespace: string): Finding {
  const message =
    "the delegate is another machine, so nothing renews the lock during your tasks, or stops them if it is lost";
  const remedy = ["make ", { option: "lock_duration" }, " longer than your tasks take"];
  return finding("warning", "NotChecked", { kind: "Lease", namespace, name: ROLL_NAME }, message, remedy);
}
