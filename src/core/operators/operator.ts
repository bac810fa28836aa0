import type { Tally } from "../drain/budgets.ts";
import type { Code } from "../findings/finding.ts";
import type { BuiltInGate } from "../gates/gate.ts";
import type { Pod } from "../kube/objects.ts";
import type { CustomByKind, CustomKind, CustomObject } from "../snapshot/custom.ts";
import { listed } from "../text.ts";

/** Pods that have a label with this value, in one namespace or in any. */
export interface PodQuery {
  label: string;
  value: string;
  namespace?: string;
}

/** What an operator's entry may know about one of its pods. */
export interface OperatorView {
  pod: Pod;
  /** A kind is missing where it was not read: the entry then judges from pods and budgets alone. */
  custom: CustomByKind;
  /** The pods that the entry's `companions` asks for. Undefined where they were not read. */
  companions: Pod[] | undefined;
  /** Whether a pod is ready, or will be before this node's turn. */
  isUp: (pod: Pod) => boolean;
  hasOtherNode: () => boolean;
  /** Whether a node is cordoned, and still will be in this one's turn. */
  isCordoned: (node: string) => boolean;
  /** Whether a pod stays on another node that is cordoned. The plan leaves that to its simulation. */
  staysCordoned: (other: Pod) => boolean;
  nodesOut: Iterable<string>;
}

/** Why an operator will never let a pod go, and that project's own remedy. */
export interface Block {
  code?: Code;
  cause: string;
  remedy: string;
}

/** What slipway knows of a project that guards or moves its own pods. */
export interface Operator {
  name: string;
  /** Whether it runs this pod. The rest of the entry is asked only about such pods. */
  runs(pod: Pod): boolean;
  reads?: CustomKind[];
  companions?(pod: Pod): PodQuery;
  /** How it lets the pod past this budget. Undefined for a budget that works as any other does. */
  lifts?(sums: Tally, view: OperatorView): string | undefined;
  /** `held` is the pod's budget that `lifts` knows, if it has one. */
  blocks?(view: OperatorView, held: Tally | undefined): Block | undefined;
  /** Whether it moves the pod's work to another node before the pod ends. */
  migrates?(view: OperatorView, held: Tally | undefined): boolean;
  /** What to do when it has not lifted its budget in time. */
  cureForDelay?: string;
  /** Whether nothing of the user's is lost with the pod's emptyDir volumes. */
  emptyDirsAreScratch?(view: Pick<OperatorView, "pod" | "custom">): boolean;
  /** Its pod belongs to its node, and is created there again after the uncordon. */
  perNode?: true;
  /** It lifts a budget only once the workload's other pods are ready on other nodes. */
  needsSiblingsElsewhere?: true;
  /** How to avoid its pod's downtime, where more replicas are not the way. */
  cureForDowntime?: string;
  isPrimary?(pod: Pod): boolean;
  /** Open when the project is ready to lose the next node. */
  gate?: BuiltInGate;
  /** Its webhook's words for "wait, I am moving it" and for "never". */
  denials?: { later: RegExp; never?: { words: RegExp; remedy: string } };
}

/** For an operator that `needsSiblingsElsewhere`, where they are all on these nodes. */
export function siblingsAreCordoned(nodes: string[]): Required<Block> {
  const names = listed([...new Set(nodes)]);
  const cause = `it switches over only to a replica on a node that is not cordoned, and its replicas are on ${names}`;
  return { code: "BudgetExhausted", cause, remedy: `uncordon ${names}` };
}

export function labelOf({ metadata }: Pick<Pod, "metadata">, key: string): string | undefined {
  return metadata.labels?.[key];
}

export function isOwnedBy({ metadata }: Pick<Pod, "metadata">, kind: string): boolean {
  return metadata.ownerReferences?.some((owner) => owner.kind === kind) ?? false;
}

/** The operator's object of this name, in the pod's namespace. */
export function objectOf<K extends CustomKind>(
  { pod, custom }: Pick<OperatorView, "pod" | "custom">,
  kind: K,
  name: string | undefined,
): CustomObject<K> | undefined {
  const all: CustomObject<K>[] | undefined = custom[kind];
  return all?.find(({ metadata }) => metadata.name === name && metadata.namespace === pod.metadata.namespace);
}
