import { exhaustedFinding, neverAllowsFinding, relax } from "../../drain/budget-findings.ts";
import { budgetTitle } from "../../drain/budgets.ts";
import { howToRaise } from "../../drain/scaling.ts";
import { countedOnFinding } from "../../drain/unready.ts";
import { finding, podFinding, type Code, type Finding, type Severity } from "../../findings/finding.ts";
import type { Remedy } from "../../findings/remedy.ts";
import { pathOf, titleOf, type ObjectRef } from "../../kube/objects.ts";
import { siblingsAreCordoned } from "../../operators/operator.ts";
import { operatorOf } from "../../operators/operators.ts";
import { count, groupBy } from "../../text.ts";
import type { Model, Replica } from "../model.ts";
import { untoleratedTaint } from "../scheduler/could-host.ts";
import { systemOf } from "../scheduler/systems.ts";
import { isDowntime, stopsRoll, type Trouble } from "../simulate/trouble.ts";
import { howToUntie, KEEP_TO_SYSTEM, obstacleOf } from "./obstacles.ts";

/** One finding for each pod that has trouble in any world, and one for each workload that goes down in any. */
export function troubleFindings(model: Model, byWorld: Trouble[][]): Finding[] {
  const all = byWorld.flatMap((troubles, world) => troubles.map((trouble) => ({ trouble, world })));
  const stops = all.filter(({ trouble }) => stopsRoll(trouble));
  const stopped = new Set(stops.map(({ trouble }) => trouble.replica));
  const withOdds = (found: Finding, occasions: { world: number }[]): Finding => {
    const worlds = new Set(occasions.map(({ world }) => world)).size;
    const odds = `; this depends on where the scheduler puts pods, and came about in ${worlds} of ${byWorld.length} rehearsals`;
    return worlds < byWorld.length ? { ...found, message: found.message + odds } : found;
  };

  // Replicas are alike, so other worlds are heard only on a workload that passes in the expected one.
  const errors = [
    ...groupBy(
      stops,
      ({ trouble: { replica } }) => replica.workload ?? replica.budgets[0] ?? replica,
    ).values(),
  ].flatMap((ofWorkload) => {
    const told = ofWorkload
      .filter(({ world }) => world === ofWorkload[0].world)
      .map(({ trouble }) => trouble);
    return firstOfEach(told, ({ replica }) => replica).map((trouble) =>
      withOdds(findingOf(model, trouble), ofWorkload),
    );
  });
  const lesser = (byWorld[0] ?? []).filter((trouble) => !stopsRoll(trouble));
  const warnings = [
    ...firstOfEach(
      lesser.filter(({ kind, replica }) => !isOfWorkload(kind) && !stopped.has(replica)),
      ({ replica }) => replica,
    ),
    ...firstOfEach(
      lesser.filter(({ kind }) => isOfWorkload(kind)),
      ({ kind, replica }) => `${kind} ${replica.family}`,
    ),
  ];
  const downtimes = groupBy(
    all.filter(({ trouble }) => isDowntime(trouble)),
    ({ trouble }) => `${trouble.kind} ${trouble.replica.family}`,
  );
  const possible = [...downtimes.values()]
    .filter(([{ world }]) => world > 0)
    .map((ofWorkload) => withOdds(findingOf(model, ofWorkload[0].trouble), ofWorkload));
  return [...errors, ...warnings.map((trouble) => findingOf(model, trouble)), ...possible];
}

function isOfWorkload(kind: Trouble["kind"]): boolean {
  return kind === "downtime" || kind === "members down" || kind === "surged";
}

function firstOfEach(troubles: Trouble[], keyOf: (trouble: Trouble) => unknown): Trouble[] {
  return [...groupBy(troubles, keyOf).values()].map(([first]) => first);
}

function findingOf(model: Model, trouble: Trouble): Finding {
  return { ...describe(model, trouble), node: nameOf(model, trouble.node) };
}

function nameOf({ fleet }: Model, node: number): string {
  return fleet.nodes[node]!.metadata.name;
}

function describe(model: Model, trouble: Trouble): Finding {
  const { replica } = trouble;
  const { pod, budgets } = replica;
  const node = nameOf(model, trouble.node);
  const moved = replica.home === trouble.node ? "" : `once it has moved to ${node}, `;
  const say = (severity: Severity, code: Code, message: string, remedy: Remedy): Finding =>
    podFinding(
      severity,
      code,
      pod,
      message,
      remedy,
      budgets.map(({ sums }) => sums.budget),
    );
  switch (trouble.kind) {
    case "waits": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      // Its operator has put it there, and expects it to wait.
      const remedy = replica.verdict.lifted?.length ? "plan for that" : `plan for that, or ${cure}`;
      return say("warning", code, `${moved}${cause}, so it is down until ${node} is back`, remedy);
    }
    case "deadlock": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      const { budget } = trouble.budget.sums;
      const message = `${moved}${cause}, and while it is down ${budgetTitle(budget)} keeps the drain from finishing`;
      return say("error", code, message, `${cure}, or ${relax(budget, "allow more pods to be down")}`);
    }
    case "cannot migrate": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      return say("error", code, `${moved}it leaves only by migrating, and ${cause}`, cure);
    }
    case "stranded": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      return say("error", code, `${moved}${cause}, and ${whyNotBack(model, trouble)}`, cure);
    }
    case "exhausted": {
      const removed = trouble.removed.map((one) => one.pod);
      return exhaustedFinding(pod, { ...trouble.budget.sums, healthy: trouble.ready }, removed);
    }
    case "spoilt budget":
      return neverAllowsFinding(pod, trouble.sums, model.around, { isOn: false });
    case "counted on":
      return countedOnFinding(pod, trouble.budget.sums.budget);
    case "cannot surge":
      return neverAllowsFinding(pod, trouble.budget.sums, model.around, {
        isOn: true,
        objection: "an extra pod has nowhere to land",
      });
    case "not recreated": {
      const before = pathOf(trouble.after.pod.metadata);
      const message = `its StatefulSet would not create it again while ${before} is not ready`;
      return say("error", "NoPodsCreated", message, `fix ${before} first`);
    }
    case "preempted":
      return say(
        "warning",
        "NoCapacity",
        preemption(model, trouble),
        "add capacity, unless it is meant to give way",
      );
    case "preempted past budget": {
      const message = `${preemption(model, trouble)}, and that breaks ${budgetTitle(trouble.budget.sums.budget)}`;
      return say(
        "error",
        "NoCapacity",
        message,
        "add a node or free some room: a budget does not stop preemption",
      );
    }
    case "preempted while needed": {
      const { awaitedBy } = trouble;
      const effect =
        "sums" in awaitedBy
          ? `while it is down ${budgetTitle(awaitedBy.sums.budget)} keeps the drain from finishing`
          : `${pathOf(awaitedBy.pod.metadata)} cannot switch over without it`;
      const message = `${preemption(model, trouble)}, and ${effect}`;
      return say("error", "NoCapacity", message, "add a node or free some room, or raise its priority");
    }
    case "replicas cordoned": {
      const { code, cause, remedy } = siblingsAreCordoned(trouble.places.map((one) => nameOf(model, one)));
      return say("error", code, `${operatorOf(pod)!.name} will not let it go: ${cause}`, remedy);
    }
    case "wrong system": {
      const other = model.fleet.nodes[trouble.place]!;
      const message = `${moved}${other.metadata.name} has room for it, and runs ${systemOf(other)}: the scheduler may put it there, where it cannot start`;
      return say("error", "NoCapacity", message, KEEP_TO_SYSTEM);
    }
    case "surged":
      return finding(
        "info",
        "SurgePlanned",
        workloadRef(replica),
        "a successor starts before its pod goes",
        "none is needed",
      );
    case "members down":
      return finding(
        "warning",
        "Downtime",
        workloadRef(replica),
        `${trouble.pods} of its members may be down at once: they leave ${node} together, and not all have another node to go to`,
        "plan for that, or spread its members over nodes",
      );
    case "downtime": {
      const here = replica.workload!.replicas.filter(({ home }) => home === trouble.node).length;
      const gathers = moved || here < trouble.pods;
      return downtime(model, replica, trouble, gathers ? `may have moved to ${node} by then` : undefined);
    }
  }
}

function preemption(model: Model, { place, by }: { place: number; by: Replica }): string {
  return `it would be preempted on ${nameOf(model, place)} to make room for ${pathOf(by.pod.metadata)}, which has a higher priority`;
}

function workloadRef({ workload }: Replica): ObjectRef {
  const { kind, namespace, name } = workload!.ref;
  return { kind, namespace, name };
}

function cureForDowntime(model: Model, { workload, shape, pod }: Replica, pods: number): string {
  const { ref } = workload!;
  const hasOwnVolume =
    ref.kind !== "Deployment" && pod.spec?.volumes?.some((one) => one.persistentVolumeClaim);
  const more =
    operatorOf(pod)?.cureForDowntime ??
    howToRaise(ref, 2, model.around) ??
    `run ${titleOf(ref)} with 2 replicas`;
  if (model.fleet.nodes.length === 1) return pods === 1 ? `add a node and ${more}` : "add a node";
  if (shape.usable.nodes.length < 2 && !hasOwnVolume) return howToUntie(model, pod);
  if (pods === 1) return more;
  return "spread its pods over nodes";
}

function downtime(
  model: Model,
  replica: Replica,
  { objection, pods }: { objection?: string; pods: number },
  moved?: string,
): Finding {
  const cause =
    pods === 1
      ? "its only ready pod is evicted"
      : `all its ${count(pods, "ready pod")} ${moved ?? "are on one node"}`;
  const surge = objection ? `surge does not help, as ${objection}` : "surge prevents that";
  const cure = cureForDowntime(model, replica, pods);
  const remedy = [objection ? "plan for that" : { set: "surge", to: true }, `, or ${cure}`];
  return finding(
    "warning",
    "Downtime",
    workloadRef(replica),
    `it would have no ready pod for a while: ${cause}; ${surge}`,
    remedy,
  );
}

function whyNotBack(model: Model, { replica, node }: Trouble): string {
  const own = model.fleet.nodes[node]!;
  const { name } = own.metadata;
  const taint = untoleratedTaint(replica.pod.spec, own);
  if (own.spec?.unschedulable && !model.inProgress.has(name)) return `${name} stays cordoned`;
  if (taint) return `${name} would not take it back, because of the taint ${taint.key}`;
  return `${name} would not take it back`;
}
