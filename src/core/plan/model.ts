import { covers, neverAllows, tally, type Tally } from "../drain/budgets.ts";
import { conditionOf, isReady, titleOf, type Budget, type Node, type Pod } from "../kube/objects.ts";
import { judgePod, type PodPolicy, type Verdict } from "../drain/pod-rules.ts";
import {
  controllerOf,
  isDaemon,
  isFinished,
  isHealthy,
  isTerminating,
  workloadOf,
  type WorkloadRef,
} from "../kube/pods.ts";
import { PENDING, type PlacedPod } from "./scheduler/layout.ts";
import { memo } from "./scheduler/memo.ts";
import { SelectorIndex } from "./scheduler/selector-index.ts";
import { shapesOf, type Fleet } from "./scheduler/shapes.ts";
import { whyNotSurge } from "../drain/surge.ts";
import { Directory } from "./directory.ts";
import type { ClusterState } from "../snapshot/state.ts";

/** A pod of today, and those that replace it as the roll goes on. */
export interface Replica extends PlacedPod {
  pod: Pod;
  /** Its node today, or PENDING. */
  home: number;
  /** What a drain of its node does to it. */
  fate: "stays" | "moves" | "vanishes";
  verdict: Verdict;
  /** Whether it is ready when it has a node. */
  healthy: boolean;
  workload?: Workload;
  guards: CountedBudget[];
}

export interface Workload {
  /** Its head count is of its ready pods. */
  id: number;
  ref: WorkloadRef;
  replicas: Replica[];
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
  replicas: Replica[];
}

export interface Terms {
  /** The names of the nodes to upgrade, and of those among them that an interrupted roll left cordoned. */
  rolled: ReadonlySet<string>;
  inProgress: ReadonlySet<string>;
  policy: PodPolicy;
  ignoreBudgets: boolean;
  surge: boolean;
  now: number;
}

export interface Model extends Terms {
  fleet: Fleet;
  directory: Directory;
  replicas: Replica[];
  headcounts: number;
  lowestPriority: number;
}

const byName = new Intl.Collator("en", { numeric: true });
export const compareNames = byName.compare;

/** How long a new pod may be unready, in a roll that is resumed, and still pass for starting. */
const STARTING_MS = 10 * 60_000;

export function buildModel(state: ClusterState, terms: Terms): Model {
  const directory = new Directory(state.objects);
  const nodes = state.nodes
    .map((node) => (terms.rolled.has(node.metadata.name) && !isReady(node) ? mended(node) : node))
    .sort((a, b) => compareNames(a.metadata.name, b.metadata.name));
  const homes = new Map(nodes.map(({ metadata }, index) => [metadata.name, index]));
  const pods = (state.objects.Pod ?? [])
    .filter((pod) => !isFinished(pod) && (!isTerminating(pod) || comesBack(pod, directory)))
    .filter(({ spec }) => !spec?.nodeName || homes.has(spec.nodeName))
    .sort(inOrder);
  const { fleet, shapes } = shapesOf(nodes, pods, directory);

  const workloads = new Map<string, Workload>();
  const replicas = pods.map((pod, id): Replica => {
    const ref = isDaemon(pod) ? undefined : workloadOf(pod);
    const workload = ref && memo(workloads, titleOf(ref), () => newWorkload(workloads.size, ref, directory));
    const verdict = judgePod(pod, terms.policy, { now: terms.now, isOrphan: directory.isOrphan });
    const replica: Replica = {
      id,
      pod,
      shape: shapes[id]!,
      family: workload?.id ?? -1 - id,
      headcounts: [],
      home: isTerminating(pod) ? PENDING : (homes.get(pod.spec?.nodeName ?? "") ?? PENDING),
      fate: workload?.boundTo ? "stays" : fateOf(pod, verdict),
      verdict,
      healthy: isHealthy(pod) || recovers(pod, terms),
      workload,
      guards: [],
    };
    workload?.replicas.push(replica);
    return replica;
  });
  for (const { replicas: siblings } of workloads.values()) {
    // A pod that waits for a node may take the place of a sibling, and then does its work.
    const works = siblings.some(({ healthy }) => healthy);
    for (const one of siblings) if (one.home === PENDING) one.healthy ||= works;
  }
  const budgets = terms.ignoreBudgets ? [] : (state.objects.PodDisruptionBudget ?? []);
  addGuards(budgets, replicas, directory, workloads.size);
  for (const one of replicas)
    if (one.healthy)
      one.headcounts = [...(one.workload ? [one.workload] : []), ...one.guards].map(({ id }) => id);

  const lowestPriority = shapes.reduce((least, { priority }) => Math.min(least, priority), Infinity);
  return {
    ...terms,
    fleet,
    directory,
    replicas,
    headcounts: workloads.size + budgets.length,
    lowestPriority,
  };
}

/** Why a surge would be declined, short of there being nowhere to land. */
export function surgeObjection({ directory }: Model, { pod, workload, guards }: Replica): string | undefined {
  if (workload?.ref.kind !== "Deployment") return "it is not a Deployment";
  const deployment = directory.get("Deployment", workload.ref);
  if (!deployment) return "its Deployment could not be read";
  return whyNotSurge({
    deployment,
    claims: directory.claimsOf(pod),
    autoscaled: directory.isAutoscaled(workload.ref),
    tallies: guards.map(({ sums }) => sums),
  });
}

/** Also puts a StatefulSet's pods in the order of their ordinals. */
function inOrder({ metadata: a }: Pod, { metadata: b }: Pod): number {
  const compare = (one = "", other = ""): number => (one < other ? -1 : Number(one > other));
  return compare(a.namespace, b.namespace) || a.name.length - b.name.length || compare(a.name, b.name);
}

/** A node is Ready again before the roll goes on. */
function mended(node: Node): Node {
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
function recovers({ metadata, spec, status }: Pod, { inProgress, now }: Terms): boolean {
  if (inProgress.size === 0) return false;
  if (!spec?.nodeName || inProgress.has(spec.nodeName)) return true;
  const fails = status?.containerStatuses?.some(
    ({ restartCount, state }) => restartCount > 0 || /Err|BackOff|Invalid/.test(state?.waiting?.reason ?? ""),
  );
  return !fails && now - Date.parse(metadata.creationTimestamp ?? "") < STARTING_MS;
}

/** A pod that the drain would refuse is moved all the same, to find what else stands in the way. */
function fateOf(pod: Pod, verdict: Verdict): Replica["fate"] {
  if (verdict.action === "skip") return "stays";
  if (isDaemon(pod)) return verdict.action === "remove" ? "vanishes" : "stays";
  if (controllerOf(pod)) return "moves";
  return verdict.action === "remove" ? "vanishes" : "stays";
}

function newWorkload(id: number, ref: WorkloadRef, directory: Directory): Workload {
  const spec = directory.owner(ref)?.spec;
  const policy = spec && "podManagementPolicy" in spec ? spec.podManagementPolicy : undefined;
  const ordered = ref.kind === "StatefulSet" && spec !== undefined && policy !== "Parallel";
  return { id, ref, replicas: [], ordered, boundTo: spec?.template?.spec?.nodeName };
}

function addGuards(budgets: Budget[], replicas: Replica[], directory: Directory, firstId: number): void {
  const index = new SelectorIndex<Budget>();
  const covered = new Map<Budget, Replica[]>();
  for (const budget of budgets.toSorted((a, b) => compareNames(a.metadata.name, b.metadata.name)))
    if (budget.spec?.selector) index.add([budget.metadata.namespace ?? ""], budget.spec.selector, budget);
  for (const replica of replicas)
    for (const budget of index.candidates(replica.pod.metadata.namespace, replica.pod.metadata.labels))
      if (covers(budget, replica.pod)) memo(covered, budget, () => []).push(replica);

  for (const [offset, [budget, members]] of [...covered].entries()) {
    const sums = sumsOf(budget, members, directory);
    const guard = { id: firstId + offset, sums, hopeless: neverAllows(sums), replicas: members };
    for (const replica of members) replica.guards.push(guard);
  }
}

function sumsOf(budget: Budget, members: Replica[], directory: Directory): Tally {
  const pods = members.map(({ pod }) => pod);
  const counted = tally(budget, pods, (ref) => directory.owner(ref)?.spec?.replicas);
  const unread = counted.workloads.filter((ref) => ref.kind !== "DaemonSet" && !directory.owner(ref));
  if (unread.length === 0 || typeof budget.spec?.minAvailable === "number") return counted;
  // Only Kubernetes has asked a custom kind for its scale.
  if (conditionOf(budget, "DisruptionAllowed")?.reason === "SyncFailed")
    return { ...counted, needed: Infinity };
  const missing = (budget.status?.expectedPods ?? 0) - counted.expected;
  if (missing <= 0) return counted;
  const [first] = unread.map(titleOf);
  const present = members.filter(({ workload }) => workload && titleOf(workload.ref) === first).length;
  return tally(budget, pods, (ref) =>
    titleOf(ref) === first ? present + missing : directory.owner(ref)?.spec?.replicas,
  );
}
