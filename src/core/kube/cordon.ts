import { Blocked } from "../errors.ts";
import { finding, nodeFinding, type Finding, type Severity } from "../findings/finding.ts";
import type { Node } from "./objects.ts";
import { writeRecord } from "./records.ts";

export const CORDON_ANNOTATION = "slipway.k8s/cordon";

/** The field manager of every write. */
export const FIELD_MANAGER = "slipway";

export type Annotations = Record<string, string | null>;

export function isCordoned(node: Node): boolean {
  return node.spec?.unschedulable === true;
}

/**
 * The annotation alone proves nothing: it outlives `kubectl uncordon`, and so may sit beside an admin's
 * later cordon. The API server's own account of who set the field settles it.
 */
export function isOurCordon(node: Node): boolean {
  const setters = (node.metadata.managedFields ?? []).filter(
    ({ fieldsV1 }) =>
      (fieldsV1 as { "f:spec"?: Record<string, unknown> } | undefined)?.["f:spec"]?.["f:unschedulable"],
  );
  return (
    isCordoned(node) &&
    node.metadata.annotations?.[CORDON_ANNOTATION] !== undefined &&
    setters.length > 0 &&
    setters.every(({ manager }) => manager === FIELD_MANAGER)
  );
}

/** Cordons, and says so, in one write. A cordon that is already there stays its setter's. */
export function cordonPatch(node: Node, now: number, annotations: Annotations = {}): object {
  if (isCordoned(node)) return { metadata: { annotations } };
  const record = writeRecord({ at: new Date(now).toISOString() });
  return {
    metadata: { annotations: { ...annotations, [CORDON_ANNOTATION]: record } },
    spec: { unschedulable: true },
  };
}

export function uncordonPatch(annotations: Annotations = {}): object {
  return {
    metadata: { annotations: { ...annotations, [CORDON_ANNOTATION]: null } },
    spec: { unschedulable: null },
  };
}

export function foreignCordon(node: Node, severity: Severity = "warning"): Finding {
  const message = "slipway did not set its cordon, and leaves it in place";
  return nodeFinding(severity, "ForeignCordon", node, message, "uncordon it when its owner is done");
}

export function nodeGone(name: string, how = "it is no longer in the cluster"): Finding {
  return finding(
    "error",
    "NodeGone",
    { kind: "Node", name },
    how,
    "take it out of the inventory, and run again",
  );
}

export function goneError(name: string, how?: string): Blocked {
  return new Blocked(`${name} has gone`, [nodeGone(name, how)]);
}
