import { rookCephGate } from "./gates.ts";
import { labelOf, type Operator } from "./operator.ts";

const OSD = "rook-ceph-osd";

export const rook: Operator = {
  name: "Rook",
  gate: rookCephGate,
  runs: (pod) => labelOf(pod, "app") === OSD,

  lifts({ budget: { metadata } }) {
    if (metadata.name === OSD) return "deletes it once the node's first OSD is down, which frees the others";
    return metadata.name.startsWith(`${OSD}-`)
      ? "deletes it once every OSD is up and the placement groups are clean"
      : undefined;
  },
};
