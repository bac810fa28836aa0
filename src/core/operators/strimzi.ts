import { neverAllows } from "../drain/budgets.ts";
import { strimziGate } from "./gates.ts";
import { isOwnedBy, labelOf, type Operator } from "./operator.ts";

export const strimzi: Operator = {
  name: "Strimzi",
  gate: strimziGate,
  runs: (pod) => isOwnedBy(pod, "StrimziPodSet"),
  companions: () => ({ label: "app", value: "strimzi-drain-cleaner" }),
  denials: { later: /will be rolled by/ },

  lifts(sums, { pod }) {
    const { budget } = sums;
    const isOwn =
      isOwnedBy(budget, "Kafka") ||
      labelOf(budget, "strimzi.io/cluster") !== undefined ||
      budget.metadata.name === `${labelOf(pod, "strimzi.io/cluster")}-kafka`;
    return isOwn && neverAllows(sums)
      ? "restarts the pod itself, once its Drain Cleaner has seen the eviction"
      : undefined;
  },

  blocks: ({ companions, isUp }, held) =>
    held && companions && !companions.some(isUp)
      ? {
          cause: "no Strimzi Drain Cleaner runs, which would ask it to restart the pod",
          remedy:
            "install Strimzi's Drain Cleaner, or set template.podDisruptionBudget.maxUnavailable to 1 in the Kafka resource",
        }
      : undefined,
};
