import { covers, neverAllows, tally, type Tally } from "../drain/budgets.ts";
import { isReady, titleOf, type Budget, type Node, type Pod } from "../kube/objects.ts";
import { judgePod, type Verdict } from "../drain/judge.ts";
import { lossesOf } from "../drain/losses.ts";
import { filterPod, type Filtered, type Loss, type PodPolicy } from "../drain/pod-rules.ts";
import { surgeObjection as objectionToSurge } from "../drain/scaling.ts";
import type { ClusterFacts } from "../drain/cluster-facts.ts";
import { isFailing, readySiblingOf } from "../drain/unready.ts";
import { operatorOf } from "../operators/operators.ts";
import {
  controllerOf,
  isCronJobPod,
  isDaemon,
  isPerNode,
  isFinished,
  isHealthy,
  isSurged,
  isTerminating,
  workloadOf,
  type WorkloadRef,
} from "../kube/pods.ts";
import { PENDING, type PlacedPod } from "./scheduler/layout.ts";
import { memo } from "./scheduler/memo.ts";
import { SelectorIndex } from "./scheduler/selector-index.ts";
import { shapesOf, type Fleet } from "./scheduler/shapes.ts";
import { isSteered } from "./scheduler/steering.ts";
import { surroundingsIn } from "./surroundings.ts";
import { Directory } from "./directory.ts";
import type { ClusterState } from "../snapshot/state.ts";

/** A pod of today, and those that replace it as the roll goes on. */
export interface Replica extends PlacedPod {
  pod: Pod;
  /** Its node today, or PENDING. */
  home: number;
  /** What a drain of its node does to it. One that "rejoins" is away until the uncordon. */
  fate: "stays" | "moves" | "vanishes" | "rejoins";
  verdict: Verdict;
  /** What the options allow its eviction to destroy. */
  losses: Loss[];
  /** Whether it is ready when it has a node. */
  healthy: boolean;
  /** It is pending for no reason that the plan can see. */
  isHeldUp?: boolean;
  /** Of a pod that is not ready: a ready one that its replacement will be like. */
  readySibling?: Pod;
  workload?: Workload;
  /** The budgets that it has to pass: not those that its operator lifts. */
  budgets: CountedBudget[];
}

export interface Workload {
  /** Its head count is of its ready pods. */
  id: number;
  ref: WorkloadRef;
  replicas: Replica[];
  /** How many of them are ready. */
  ready: number;
  /** A StatefulSet that creates a pod only once those before it are ready. */
  ordered: boolean;
  /** The node that its template names, past the scheduler. */
  boundTo?: string;
}

/** A disruption budget. Its head count is of its ready pods. */
export interface CountedBudget {
  id: number;
  sums: Tally;
  hopeless: boolean;
  /** Its sums until the roll has removed the finished pods on these nodes, which keep it from being worked out. */
  spoilt?: { sums: Tally; until: number[] };
  replicas: Replica[];
  ready: number;
}

export interface Terms {
  /** The names of the nodes to upgrade, and of those among them that an interrupted roll left cordoned. */
  rolled: ReadonlySet<string>;
  inProgress: ReadonlySet<string>;
  policy: PodPolicy;
  now: number;
}

export interface Model extends Terms {
  fleet: Fleet;
  directory: Directory;
  around: ClusterFacts;
  surge: boolean;
  replicas: Replica[];
  headcounts: number;
  lowestPriority: number;
}

const byName = new Intl.Collator("en", { numeric: true });
export const compareNames = byName.compare;

/** How long a new pod may be unready, in a roll that is resumed, and still pass for starting. */
const STARTING_MS = 10 * 60_000;

const NO_LOSSES: Loss[] = [];
const UNJUDGED: Verdict = { when: "stays", reason: "", findings: [] };

export function buildModel(state: ClusterState, terms: Terms): Model {
  const directory = new Directory(state.objects);
  const nodes = state.nodes
    .map((node) => (terms.rolled.has(node.metadata.name) && !isReady(node) ? readyAgain(node) : node))
    .sort((a, b) => compareNames(a.metadata.name, b.metadata.name));
  const homes = new Map(nodes.map(({ metadata }, index) => [metadata.name, index]));
  // A pod that a killed run has surged has its successor already, which stands for it.
  const unreplaced = (state.objects.Pod ?? []).filter((pod) => !isSurged(pod));
  const pods = unreplaced
    .filter((pod) => !isFinished(pod) && (!isTerminating(pod) || comesBack(pod, directory)))
    .filter(({ spec }) => !spec?.nodeName || homes.has(spec.nodeName))
    .sort(inOrder);
  const { fleet, shapes } = shapesOf(nodes, pods, directory);

  const workloads = new Map<string, Workload>();
  const replicas = pods.map((pod, id): Replica => {
    const filtered = filterPod(pod, terms.policy, { now: terms.now, isOrphan: directory.isOrphan });
    const fate = fateOf(pod, filtered);
    const hasNoPeers = isDaemon(pod) || fate === "rejoins" || (fate === "stays" && isPerNode(pod));
    const ref = hasNoPeers ? undefined : workloadOf(pod);
    const workload = ref && memo(workloads, titleOf(ref), () => newWorkload(workloads.size, ref, directory));
    const replica: Replica = {
      id,
      pod,
      shape: shapes[id]!,
      family: workload?.id ?? -1 - id,
      steered: isSteered(pod),
      headcounts: [],
      countsOnceReplaced: false,
      readySibling: undefined,
      home: isTerminating(pod) ? PENDING : (homes.get(pod.spec?.nodeName ?? "") ?? PENDING),
      fate: workload?.boundTo ? "stays" : fate,
      verdict: UNJUDGED,
      losses: NO_LOSSES,
      healthy: isHealthy(pod) || recovers(pod, terms),
      workload,
      budgets: [],
    };
    workload?.replicas.push(replica);
    return replica;
  });
  for (const workload of workloads.values()) {
    const { replicas: siblings } = workload;
    // A pod that waits for a node may take the place of a sibling, and then does its work.
    const works = siblings.some(({ healthy }) => healthy);
    for (const one of siblings) if (one.home === PENDING) one.healthy ||= works;
    workload.ready = siblings.filter(({ healthy }) => healthy).length;
    const pods = siblings.map(({ pod }) => pod);
    for (const one of siblings)
      if (!one.healthy && one.fate === "moves") one.readySibling = readySiblingOf(one.pod, pods);
  }
  const disruptionBudgets = terms.policy.disableEviction ? [] : (state.objects.PodDisruptionBudget ?? []);
  const byPod = new Map(replicas.map((replica) => [replica.pod, replica]));
  const others = unreplaced.filter((pod) => !byPod.has(pod));
  const removedWith = (pod: Pod): number | undefined => {
    const node = pod.spec?.nodeName ?? "";
    const { action } = filterPod(pod, terms.policy, { now: terms.now, isOrphan: directory.isOrphan });
    // A CronJob may leave another finished pod at any time.
    return terms.rolled.has(node) && action === "remove" && !isCronJobPod(pod) ? homes.get(node) : undefined;
  };
  addBudgets(disruptionBudgets, replicas, { others, removedWith }, directory, workloads.size);
  for (const one of replicas) {
    if (one.readySibling) one.countsOnceReplaced = true;
    if (one.healthy || one.readySibling)
      one.headcounts = [...(one.workload ? [one.workload] : []), ...one.budgets].map(({ id }) => id);
  }

  const around = surroundingsIn(state, {
    directory,
    nodes,
    nodesOut: terms.inProgress,
    now: terms.now,
    budgetsOf: (pod) => byPod.get(pod)?.budgets.map(({ sums }) => sums) ?? [],
    isUp: (pod) => byPod.get(pod)?.healthy ?? false,
  });
  for (const one of replicas) {
    const { lifted } = (one.verdict = judgePod(one.pod, terms.policy, around));
    if (one.verdict.when !== "stays") one.losses = lossesOf(one.pod, terms.policy, around);
    if (lifted)
      one.budgets = one.budgets.filter(({ sums }) => !lifted.some(({ budget }) => budget === sums.budget));
  }

  const lowestPriority = shapes.reduce((least, { priority }) => Math.min(least, priority), Infinity);
  return {
    ...terms,
    fleet,
    directory,
    around,
    surge: terms.policy.surge,
    replicas,
    headcounts: workloads.size + disruptionBudgets.length,
    lowestPriority,
  };
}

/** Whether the scheduler may turn any other pod out for this one. */
export function mayPreempt({ lowestPriority }: Model, { shape }: Replica): boolean {
  return shape.preempts && shape.priority > lowestPriority;
}

/** Why a surge would be declined, short of there being nowhere to land. */
export function surgeObjection({ around, directory }: Model, { pod, budgets }: Replica): string | undefined {
  const tallies = budgets.map(({ sums }) => sums);
  return objectionToSurge(pod, tallies, around) ?? directory.whyNoExtraPod(pod);
}

/** Also puts a StatefulSet's pods in the order of their ordinals. */
function inOrder({ metadata: a }: Pod, { metadata: b }: Pod): number {
  const compare = (one = "", other = ""): number => (one < other ? -1 : Number(one > other));
  return compare(a.namespace, b.namespace) || a.name.length - b.name.length || compare(a.name, b.name);
}

/** A node is Ready again before the roll goes on. */
function readyAgain(node: Node): Node {
  const taints = node.spec?.taints?.filter(
    ({ key }) => !/^node\.kubernetes\.io\/(not-ready|unreachable)$/.test(key),
  );
  return { ...node, spec: { ...node.spec, taints } };
}

/** Other controllers have already made a terminating pod's replacement. A StatefulSet waits until it has gone. */
function comesBack(pod: Pod, directory: Directory): boolean {
  const ref = workloadOf(pod);
  const ordinal = Number(/\d+$/.exec(pod.metadata.name)?.[0]);
  return ref?.kind === "StatefulSet" && ordinal < (directory.owner(ref)?.spec?.replicas ?? Infinity);
}

/** Whether a pod is down only because a roll was interrupted. */
function recovers(pod: Pod, { inProgress, now }: Terms): boolean {
  const { metadata, spec } = pod;
  if (inProgress.size === 0) return false;
  if (!spec?.nodeName || inProgress.has(spec.nodeName)) return true;
  return !isFailing(pod) && now - Date.parse(metadata.creationTimestamp ?? "") < STARTING_MS;
}

/** A pod that the drain would refuse is moved all the same, to find what else stands in the way. */
function fateOf(pod: Pod, { action }: Filtered): Replica["fate"] {
  if (action === "skip") return "stays";
  if (operatorOf(pod)?.perNode) return "rejoins";
  if (controllerOf(pod) && !isDaemon(pod)) return "moves";
  return action === "remove" ? "vanishes" : "stays";
}

function newWorkload(id: number, ref: WorkloadRef, directory: Directory): Workload {
  const spec = directory.owner(ref)?.spec;
  const policy = spec && "podManagementPolicy" in spec ? spec.podManagementPolicy : undefined;
  const ordered = ref.kind === "StatefulSet" && spec !== undefined && policy !== "Parallel";
  return { id, ref, replicas: [], ready: 0, ordered, boundTo: spec?.template?.spec?.nodeName };
}

/** The pods that the simulation leaves out. A budget's sums still depend on their owners. */
interface LeftOut {
  others: Pod[];
  /** The node whose drain removes the pod for good, if any does. */
  removedWith: (pod: Pod) => number | undefined;
}

function addBudgets(
  budgets: Budget[],
  replicas: Replica[],
  { others, removedWith }: LeftOut,
  directory: Directory,
  firstId: number,
): void {
  const index = new SelectorIndex<Budget>();
  for (const budget of budgets.toSorted((a, b) => compareNames(a.metadata.name, b.metadata.name)))
    if (budget.spec?.selector) index.add([budget.metadata.namespace ?? ""], budget.spec.selector, budget);
  const covered = new Map<Budget, { members: Replica[]; pods: Pod[] }>();
  const add = (pod: Pod, replica?: Replica): void => {
    for (const budget of index.candidates(pod.metadata.namespace, pod.metadata.labels)) {
      if (!covers(budget, pod)) continue;
      const { members, pods } = memo(covered, budget, () => ({ members: [], pods: [] }));
      pods.push(pod);
      if (replica) members.push(replica);
    }
  };
  for (const replica of replicas) add(replica.pod, replica);
  for (const pod of others) add(pod);

  for (const [offset, [budget, { members, pods }]] of [...covered].entries()) {
    const today = tally(budget, pods, (ref) => directory.owner(ref)?.spec?.replicas);
    const until = today.unscaled.flatMap((pod) => removedWith(pod) ?? []);
    const sums = (until.length === today.unscaled.length && today.withoutFinished) || today;
    const counted = {
      id: firstId + offset,
      sums,
      hopeless: neverAllows(sums),
      spoilt: sums === today ? undefined : { sums: today, until },
      replicas: members,
      ready: members.filter(({ healthy }) => healthy).length,
    };
    for (const replica of members) replica.budgets.push(counted);
  }
}
