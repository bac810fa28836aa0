import type { Tally } from "../../drain/budgets.ts";
import type { CountedBudget, Replica } from "../model.ts";

/** What happens to a pod while `node` is upgraded. `obstacles` is why the open nodes turned it away. */
export type Trouble = { replica: Replica; node: number } & (
  | { kind: "waits"; obstacles: string[] }
  /** Its Deployment gets an extra replica. */
  | { kind: "surged" }
  /** It ends only once its work runs on another node, and none can take it. */
  | { kind: "cannot migrate"; obstacles: string[] }
  | { kind: "preempted"; by: Replica; place: number }
  | { kind: "preempted past budget"; by: Replica; place: number; budget: CountedBudget }
  /** It is preempted and finds no node, while a budget or its database's primary waits for it to be ready. */
  | { kind: "preempted while needed"; by: Replica; place: number; awaitedBy: CountedBudget | Replica }
  /** It is a primary, and its replicas are all on these nodes, which stay cordoned. */
  | { kind: "replicas cordoned"; places: number[] }
  /** It fits on a node of another operating system, where it may be put and never start. */
  | { kind: "wrong system"; place: number }
  /** Its workload has no ready pod for a while. `objection` is why a surge would not cure that. */
  | { kind: "downtime"; objection?: string; pods: number }
  /** This member of a StatefulSet waits for its node, so the others that leave cannot take turns with it. */
  | { kind: "members down"; pods: number }
  /** It waits for its node, while its budget holds up that node's drain until it is back. */
  | { kind: "deadlock"; obstacles: string[]; budget: Pick<CountedBudget, "sums"> }
  | { kind: "exhausted"; budget: CountedBudget; ready: number; removed: Replica[] }
  /** Its budget still covers a finished pod, on a node that comes later, and so cannot be worked out. */
  | { kind: "spoilt budget"; sums: Tally }
  /** It is not ready, and its budget has room again only if its replacement is. */
  | { kind: "counted on"; budget: CountedBudget }
  /** Only a surge would get it past its budget, and the extra pod has no place. */
  | { kind: "cannot surge"; budget: CountedBudget }
  /** It has no place even once its node is back. */
  | { kind: "stranded"; obstacles: string[] }
  | { kind: "not recreated"; after: Replica }
);

const HARMLESS = new Set<Trouble["kind"]>([
  "waits",
  "surged",
  "preempted",
  "downtime",
  "members down",
  "counted on",
]);

export function isDowntime({ kind }: Trouble): boolean {
  return kind === "downtime" || kind === "members down";
}

export function stopsRoll({ kind }: Trouble): boolean {
  return !HARMLESS.has(kind);
}
