import { isFinished } from "../kube/pods.ts";
import { listed } from "../text.ts";
import { rookCephGate } from "./gates.ts";
import { labelOf, type Operator } from "./operator.ts";

const OSD = "rook-ceph-osd";

export const rook: Operator = {
  name: "Rook",
  gate: rookCephGate,
  runs: (pod) => labelOf(pod, "app") === OSD,
  companions: ({ metadata }) => ({ label: "app", value: OSD, namespace: metadata.namespace }),

  lifts({ budget: { metadata } }) {
    if (metadata.name === OSD) return "deletes it once the node's first OSD is down, which frees the others";
    return metadata.name.startsWith(`${OSD}-`)
      ? "deletes it once every OSD is up and the placement groups are clean"
      : undefined;
  },

  blocks(view, held) {
    if (!held || held.budget.metadata.name === OSD) return undefined;
    const down = view.companions?.filter((one) => !isFinished(one) && !view.isUp(one)) ?? [];
    if (down.length === 0) return undefined;
    return {
      code: "BudgetExhausted",
      cause: `it guards this failure domain while another OSD is down, and ${listed(down.map(({ metadata }) => metadata.name))} is not ready`,
      remedy: "fix the OSDs that are not ready, or wait until Ceph has moved their data",
    };
  },
};
