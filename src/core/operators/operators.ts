import type { Pod } from "../kube/objects.ts";
import { controllerOf } from "../kube/pods.ts";
import { cloudNativePG } from "./cloudnative-pg.ts";
import { eck } from "./eck.ts";
import { kubeVirt } from "./kubevirt.ts";
import { longhorn } from "./longhorn.ts";
import { openShift } from "./openshift.ts";
import type { Operator } from "./operator.ts";
import { rook } from "./rook.ts";
import { strimzi } from "./strimzi.ts";
import { zalando } from "./zalando.ts";

export const operators: Operator[] = [
  longhorn,
  rook,
  cloudNativePG,
  zalando,
  strimzi,
  eck,
  kubeVirt,
  openShift,
];

export function operatorOf(pod: Pod): Operator | undefined {
  return operators.find((operator) => operator.runs(pod));
}

/** Whether a known operator moves or replaces the pod, and looks after its data. */
export function isOperated(pod: Pod): boolean {
  return operatorOf(pod) !== undefined || Boolean(controllerOf(pod)?.apiVersion?.startsWith("longhorn.io/"));
}

/** Whether a database has to switch over when this pod's node is cordoned. */
export function isPrimary(pod: Pod): boolean {
  return operatorOf(pod)?.isPrimary?.(pod) ?? false;
}
