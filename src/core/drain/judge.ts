import { isError, podFinding, type Finding } from "../findings/finding.ts";
import type { Pod } from "../kube/objects.ts";
import { ownerOf, isActive, isDaemon, isFinished, isHealthy, isTerminating } from "../kube/pods.ts";
import type { Operator, OperatorView } from "../operators/operator.ts";
import { operatorOf } from "../operators/operators.ts";
import { exhaustedFinding, neverAllowsFinding, overlapFinding } from "./budget-findings.ts";
import { allows, budgetTitle, goesFreely, needsBudget, neverAllows, type Tally } from "./budgets.ts";
import { jobTitle } from "./jobs.ts";
import { costOf, foretell, type Cost } from "./losses.ts";
import { filterPod, type PodPolicy } from "./pod-rules.ts";
import { judgeReturn, whyItReturns } from "./returns.ts";
import { surgeObjection } from "./scaling.ts";
import type { ClusterFacts } from "./cluster-facts.ts";
import { terminationFinding } from "./termination.ts";
import { countedOnFinding, readySiblingOf } from "./unready.ts";
import { unwrittenBudgetOf, type UnwrittenBudget } from "./unwritten.ts";

export interface Verdict {
  /** "stays": the drain leaves it on its node, and that is no failure. */
  when: "now" | "later" | "never" | "stays";
  /** Why it stays, or what it waits for. */
  reason: string;
  /** With "never", at least one is an error. */
  findings: Finding[];
  /** The budgets that its operator lifts. */
  lifted?: Tally[];
  /** Its replacement may land on the cordoned node. */
  mayReturn?: boolean;
  /** It ends only once its work runs on another node. */
  migrates?: boolean;
  /** The budget that it keeps although nobody wrote one. */
  unwritten?: UnwrittenBudget;
  /** Seconds that it gets to finish by itself. Absent where it is not waited for. */
  waitSeconds?: number;
  /** The drain stops if it has not finished by then. */
  mayStop?: boolean;
}

/** A verdict while the rules add to it. */
interface Case extends Omit<Verdict, "when" | "reason"> {
  readonly pod: Pod;
  readonly policy: PodPolicy;
  readonly around: ClusterFacts;
  /** The budgets that it has yet to pass. Undefined where they are not known. */
  tallies: Tally[] | undefined;
  readonly cost: Cost;
  waitsFor: string[];
  /** A budget keeps it until its Job has finished. */
  outlasts?: boolean;
}

type Subject = Pick<Case, "pod" | "policy" | "around">;

/** Whether the drain that takes this pod also removes the other. */
function alsoRemoves({ pod, policy, around }: Subject, other: Pod): boolean {
  return around.goTogether(pod, other) && filterPod(other, policy, around).action === "remove";
}

/** A finished pod on the same node is evicted at once, and its budget can be worked out from then on. */
function withoutPassingPods(one: Subject, sums: Tally): Tally {
  const passes = (other: Pod): boolean => isFinished(other) && alsoRemoves(one, other);
  return sums.withoutFinished && sums.unscaled.every(passes) ? sums.withoutFinished : sums;
}

function askOperator(one: Case, operator: Operator): void {
  const { pod, policy, around } = one;
  const query = operator.companions?.(pod);
  const view: OperatorView = {
    pod,
    custom: around.custom,
    // Most entries never ask, and a cluster may have thousands.
    get companions() {
      return query && around.podsWith(query);
    },
    nodesOut: around.nodesOut ?? [],
    isUp: (other) => around.isUp(other),
    isCordoned: (node) => around.isCordoned(node),
    staysCordoned: (other) =>
      !around.isSimulated && !around.goTogether(pod, other) && around.isCordoned(other.spec?.nodeName ?? ""),
    hasOtherNode: () => around.hasOtherNode(pod),
  };
  const lifts = (one.tallies ?? []).flatMap((sums) => {
    const how = operator.lifts?.(sums, view);
    return how ? [{ sums, how }] : [];
  });
  const held = lifts[0]?.sums;
  one.lifted = lifts.map(({ sums }) => sums);
  one.tallies = one.tallies?.filter((sums) => !one.lifted?.includes(sums));
  if (policy.disableEviction) return;
  one.migrates = operator.migrates?.(view, held);

  const block = operator.blocks?.(view, held);
  if (block) {
    const { code = held ? "BudgetNeverAllows" : "EvictionDenied", cause, remedy } = block;
    const message = held
      ? `${budgetTitle(held.budget)} allows no eviction, and ${operator.name} will not let the pod go: ${cause}`
      : `${operator.name} will deny its eviction: ${cause}`;
    one.findings.push(podFinding("error", code, pod, message, remedy, held && [held.budget]));
    return;
  }
  if (one.migrates) one.waitsFor.push(`once ${operator.name} has migrated it`);
  for (const { sums, how } of lifts) {
    const message = `${budgetTitle(sums.budget)} holds it for now; ${operator.name} ${how}`;
    const remedy = `none is needed; if the drain goes on waiting, read the log of ${operator.name}`;
    one.findings.push(podFinding("warning", "BudgetManaged", pod, message, remedy, [sums.budget]));
    if (!one.migrates) one.waitsFor.push(`once ${operator.name} lets it past ${budgetTitle(sums.budget)}`);
  }
}

/** The pods that use up a budget for good before this one's turn: in order of name, as any order ends alike. */
function removedBefore(one: Case, { covered }: Tally): Pod[] {
  const { pod } = one;
  const isLost = (other: Pod): boolean => !ownerOf(other) && isHealthy(other);
  return covered.filter(
    (other) =>
      isLost(other) && (!isLost(pod) || other.metadata.name < pod.metadata.name) && alsoRemoves(one, other),
  );
}

/** The unready pods that go at once, and whose replacements give a budget room again. */
function replacedBefore(one: Case, sums: Tally): Pod[] {
  return sums.covered.filter(
    (other) => goesFreely(other, sums) && readySiblingOf(other, sums.covered) && alsoRemoves(one, other),
  );
}

function askHopelessBudget(one: Case, sums: Tally): void {
  const { pod, policy, around } = one;
  if (one.cost.wait > 0) {
    const message = `${budgetTitle(sums.budget)} holds it until ${jobTitle(pod)} has finished, and the drain waits for that`;
    const remedy = ["if the Job needs longer than the drain has, raise ", { option: "wait_for_jobs" }];
    one.findings.push(podFinding("warning", "BudgetManaged", pod, message, remedy, [sums.budget]));
    one.outlasts = true;
    return;
  }
  const objection = around.isUp(pod)
    ? (surgeObjection(pod, [sums], around) ??
      (around.hasOtherNode(pod) ? undefined : "an extra pod has nowhere to land"))
    : "its pod is not ready";
  if (objection || !policy.surge)
    one.findings.push(neverAllowsFinding(pod, sums, around, { isOn: policy.surge, objection }));
  else if (!around.isSimulated && !allows(pod, sums, sums.healthy + 1))
    one.findings.push(exhaustedFinding(pod, sums));
}

function askBudgets(one: Case): void {
  const { pod, around, tallies = [] } = one;
  const [sums] = tallies;
  if (!sums || !needsBudget(pod)) return;
  if (tallies.length > 1) {
    one.findings.push(
      overlapFinding(
        pod,
        tallies.map(({ budget }) => budget),
      ),
    );
    return;
  }
  if (goesFreely(pod, sums)) {
    if (!around.isSimulated && sums.healthy <= sums.needed && readySiblingOf(pod, sums.covered))
      one.findings.push(countedOnFinding(pod, sums.budget));
    return;
  }
  one.waitsFor.push(`in its turn under ${budgetTitle(sums.budget)}`);
  if (neverAllows(sums)) return askHopelessBudget(one, sums);
  if (around.isSimulated) return;
  const removed = allows(pod, sums) ? removedBefore(one, sums) : [];
  const healthy = sums.healthy - removed.length;
  if (!allows(pod, sums, healthy) && !allows(pod, sums, healthy + replacedBefore(one, sums).length))
    one.findings.push(exhaustedFinding(pod, { ...sums, healthy }, removed));
}

/**
 * Whether a pod can go now, later or never, and why. The drain acts on it, check mode prints it, and the
 * plan simulates it.
 */
export function judgePod(pod: Pod, policy: PodPolicy, around: ClusterFacts): Verdict {
  const filtered = filterPod(pod, policy, around);
  if (filtered.action === "skip") return { when: "stays", reason: filtered.reason, findings: [] };
  if (filtered.action === "refuse" && isDaemon(pod) && !around.isOrphan(pod))
    return { when: "never", reason: "", findings: filtered.findings };
  const cost = costOf(pod, policy, around);
  // A terminating pod loses nothing more, but kubectl refuses it too.
  const findings = !isActive(pod) && filtered.action === "refuse" ? [...filtered.findings] : [];
  if (cost.errors.length > 0) findings.push(...foretell(pod, cost));

  const known = policy.disableEviction || !isActive(pod) ? [] : around.budgetsOf(pod);
  const tallies = known?.map((sums) => withoutPassingPods({ pod, policy, around }, sums));
  const one: Case = { pod, policy, around, tallies, cost, findings, waitsFor: [] };
  const operator = isActive(pod) ? operatorOf(pod) : undefined;
  if (operator) askOperator(one, operator);

  const goesElsewhere = !around.hasReturned && (operator?.perNode ?? one.migrates);
  const returns = goesElsewhere ? undefined : whyItReturns(pod, around);
  const returned = returns && judgeReturn(pod, returns, one.tallies, around);
  if (returned && around.hasReturned && filtered.action === "remove") {
    const when = returned.waits ? "later" : isError(returned.finding) ? "never" : "stays";
    return { when, reason: "it returns to the cordoned node", findings: [returned.finding], mayReturn: true };
  }

  askBudgets(one);
  if (returned) findings.push(returned.finding);
  if (cost.errors.length === 0 && !one.outlasts) findings.push(...foretell(pod, cost));
  if (cost.wait > 0) one.waitsFor.unshift("after its Job has had time to finish");
  const ending = terminationFinding(pod, around.nodeOf(pod), policy, around.now);
  if (ending) findings.push(ending);

  const { waitsFor, lifted, migrates } = one;
  const when = findings.some(isError) ? "never" : waitsFor.length > 0 || isTerminating(pod) ? "later" : "now";
  return {
    when,
    reason: waitsFor.join(", "),
    findings,
    lifted,
    migrates,
    mayReturn: returned !== undefined,
    unwritten: unwrittenBudgetOf(pod, policy, Boolean(known?.length)),
    ...(cost.wait > 0 && { waitSeconds: cost.wait, mayStop: cost.errors.length > 0 || one.outlasts }),
  };
}
