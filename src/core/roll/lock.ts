import { Blocked } from "../errors.ts";
import { finding, firm, type Finding } from "../findings/finding.ts";
import type { Lease } from "../kube/objects.ts";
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

/** Whether a keeper renews it, so that it soon expires if its run dies. */
export function isKept(lease: Lease | undefined): boolean {
  return (lease?.spec?.leaseDurationSeconds ?? 0) <= KEPT_SECONDS;
}

function locked(namespace: string | undefined, message: string, remedy: string): Finding {
  return firm(finding("error", "RollLocked", { kind: "Lease", namespace, name: ROLL_NAME }, message, remedy));
}

export function lockedBy(lease: Lease, { holder, expires }: Holding): Finding {
  const ifDead = isKept(lease)
    ? "the lock is free within a minute"
    : "run again with slipway_takeover=true, or run slipway abort";
  const message = `another roll holds the lock: ${holder}, until ${expires} unless it renews it`;
  const remedy = `wait for it, and follow it with slipway status --watch; if that run is dead, ${ifDead}`;
  return locked(lease.metadata.namespace, message, remedy);
}

export function lockLost(namespace: string, lease: Lease | undefined): Blocked {
  const holder = lease?.spec?.holderIdentity;
  const how = holder
    ? `${holder} has taken the lock over`
    : "the roll was aborted or stopped, and its lock released";
  const findings = [locked(namespace, how, "see slipway status before running again")];
  return new Blocked(`this run no longer holds the roll's lock: ${how}`, findings);
}

export function noKeeper(namespace: string): Finding {
  const message =
    "the delegate is another machine, so nothing renews the lock during your tasks, or stops them if it is lost";
  const remedy = ["make ", { option: "lock_duration" }, " longer than your tasks take"];
  return finding("warning", "NotChecked", { kind: "Lease", namespace, name: ROLL_NAME }, message, remedy);
}
