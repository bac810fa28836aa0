import { controllerOf } from "../kube/pods.ts";
import { labelOf, type Operator } from "./operator.ts";

/** The guard pods that stand for the control plane's static pods in a budget. They name no owner. */
export const openShift: Operator = {
  name: "OpenShift",
  runs: (pod) =>
    labelOf(pod, "app") === "guard" &&
    !controllerOf(pod) &&
    pod.metadata.name.includes("-guard-") &&
    (pod.metadata.namespace ?? "").startsWith("openshift-"),
  perNode: true,
};
