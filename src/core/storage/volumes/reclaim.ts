import { pathOf, type Claim, type Volume } from "../../kube/objects.ts";

/** Claims by namespace/name; undefined where they could not be read. */
export type Claims = ReadonlyMap<string, Claim> | undefined;

/** `reclaiming` is the one state that is waited for. */
export type Standing = "healthy" | "retained" | "reclaiming" | "failed";

export function claimsByPath(claims: Iterable<Claim>): Map<string, Claim> {
  return new Map(Array.from(claims, (claim) => [pathOf(claim.metadata), claim]));
}

export function policyOf({ spec }: Volume): string {
  return spec?.persistentVolumeReclaimPolicy ?? "Retain";
}

export function phaseOf({ status }: Volume): string {
  return status?.phase ?? "Pending";
}

/** namespace/name of the claim that it was bound to. */
export function claimPathOf({ spec }: Volume): string | undefined {
  const { namespace, name } = spec?.claimRef ?? {};
  return name && pathOf({ namespace, name });
}

/** The claim that now has the name of the volume's own, but is another, or is bound elsewhere. */
export function namesakeOf(volume: Volume, claims: Claims): Claim | undefined {
  const claim = claims?.get(claimPathOf(volume) ?? "");
  const uid = volume.spec?.claimRef?.uid;
  if (!claim || !uid) return undefined;
  const boundElsewhere = Boolean(claim.spec?.volumeName) && claim.spec?.volumeName !== volume.metadata.name;
  return claim.metadata.uid !== uid || (boundElsewhere && phaseOf(volume) !== "Bound") ? claim : undefined;
}

/** By the claim's UID, so also before the controller has caught up. A claimRef without a UID only reserves. */
function isReleased(volume: Volume, claims: Claims): boolean {
  const phase = phaseOf(volume);
  if (phase === "Released" || phase === "Failed") return true;
  const uid = volume.spec?.claimRef?.uid;
  return Boolean(claims && uid && claims.get(claimPathOf(volume) ?? "")?.metadata.uid !== uid);
}

export function standingOf(volume: Volume, claims: Claims): Standing {
  if (!isReleased(volume, claims)) return "healthy";
  if (policyOf(volume) === "Retain") return "retained";
  // The controller also says Failed when it has only cleared an earlier recycler pod away.
  const hasFailed = phaseOf(volume) === "Failed" && !volume.status?.message?.includes("will retry later");
  return hasFailed ? "failed" : "reclaiming";
}

export function isTroubled(standing: Standing): boolean {
  return standing === "failed" || standing === "reclaiming";
}
