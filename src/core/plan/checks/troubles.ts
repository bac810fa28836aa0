import { budgetTitle, exhaustedFinding, neverAllowsFinding } from "../../drain/budgets.ts";
import { finding, type Finding } from "../../findings/finding.ts";
import { pathOf, refTo, titleOf, type ObjectRef, type Pod } from "../../kube/objects.ts";
import { requiredNodeTerms, untoleratedTaint } from "../scheduler/could-host.ts";
import { reachOf } from "../scheduler/pools.ts";
import { count, groupBy, listed } from "../../text.ts";
import type { Model, Replica } from "../model.ts";
import { stopsRoll, type Trouble } from "../simulate/trouble.ts";

/** One finding for each pod that has trouble in any world, and one for each workload that goes down. */
export function troubleFindings(model: Model, byWorld: Trouble[][]): Finding[] {
  const all = byWorld.flatMap((troubles, world) => troubles.map((trouble) => ({ trouble, world })));
  const stops = all.filter(({ trouble }) => stopsRoll(trouble));
  const stopped = new Set(stops.map(({ trouble }) => trouble.replica));

  // Replicas are alike, so other worlds are heard only on a workload that passes in the expected one.
  const errors = [
    ...groupBy(
      stops,
      ({ trouble: { replica } }) => replica.workload ?? replica.guards[0] ?? replica,
    ).values(),
  ].flatMap((ofWorkload) => {
    const worlds = new Set(ofWorkload.map(({ world }) => world)).size;
    const told = ofWorkload
      .filter(({ world }) => world === ofWorkload[0].world)
      .map(({ trouble }) => trouble);
    const odds = `; this depends on where the scheduler puts pods, and came about in ${worlds} of ${byWorld.length} rehearsals`;
    return firstOfEach(told, ({ replica }) => replica).map((trouble) => {
      const found = findingOf(model, trouble);
      return worlds < byWorld.length ? { ...found, message: found.message + odds } : found;
    });
  });
  const lesser = (byWorld[0] ?? []).filter((trouble) => !stopsRoll(trouble));
  const warnings = [
    ...firstOfEach(
      lesser.filter(({ kind, replica }) => kind !== "downtime" && !stopped.has(replica)),
      ({ replica }) => replica,
    ),
    ...firstOfEach(
      lesser.filter(({ kind }) => kind === "downtime"),
      ({ replica }) => replica.family,
    ),
  ];
  return [...errors, ...warnings.map((trouble) => findingOf(model, trouble))];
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
  const pod = refTo("Pod", replica.pod);
  const node = nameOf(model, trouble.node);
  const moved = replica.home === trouble.node ? "" : `once it has moved to ${node}, `;
  switch (trouble.kind) {
    case "waits": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      return finding(
        "warning",
        code,
        pod,
        `${moved}${cause}, so it is down until ${node} is back`,
        `plan for that, or ${cure}`,
      );
    }
    case "deadlock": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      const budget = budgetTitle(trouble.guard.sums.budget);
      const message = `${moved}${cause}, and while it is down ${budget} keeps the drain from finishing`;
      return finding("error", code, pod, message, `${cure}, or let ${budget} allow more pods to be down`);
    }
    case "stranded": {
      const { code, cause, cure } = obstacleOf(model, trouble);
      return finding("error", code, pod, `${moved}${cause}, and ${whyNotBack(model, trouble)}`, cure);
    }
    case "exhausted": {
      const { sums, replicas } = trouble.guard;
      const unready = replicas
        .filter((one) => !one.healthy || one.home < 0)
        .map((one) => `${pathOf(one.pod.metadata)} (${plightOf(one.pod)})`);
      const found = exhaustedFinding(replica.pod, { ...sums, healthy: trouble.ready }, unready);
      return { ...found, remedy: `mend the pods that are not ready, or relax ${budgetTitle(sums.budget)}` };
    }
    case "cannot surge":
      return withoutSurge(
        neverAllowsFinding(replica.pod, trouble.guard.sums, false),
        "an extra pod has nowhere to land",
      );
    case "not recreated": {
      const before = pathOf(trouble.after.pod.metadata);
      const message = `its StatefulSet would not create it again while ${before} is not ready`;
      return finding("error", "NoPodsCreated", pod, message, `mend ${before} first`);
    }
    case "preempted": {
      const message = `it would be preempted to make room for ${pathOf(trouble.by.pod.metadata)}, which has a higher priority`;
      return finding("warning", "NoCapacity", pod, message, "add capacity, unless it is meant to give way");
    }
    case "downtime":
      return downtime(replica, trouble, moved ? `may have moved to ${node} by then` : undefined);
  }
}

/** A budget over pods that have nowhere to land would turn their downtime into a deadlock. */
function cureForDowntime({ workload, shape, guards, pod }: Replica, pods: number, canLand: boolean): string {
  const { ref } = workload!;
  const hasOwnVolume =
    ref.kind === "StatefulSet" && pod.spec?.volumes?.some((one) => one.persistentVolumeClaim);
  if (shape.pool.nodes.length < 2 && !hasOwnVolume) return "let it run on other nodes";
  if (pods === 1) return `run ${titleOf(ref)} with 2 replicas`;
  return `spread its pods over nodes${canLand && guards.length === 0 ? ", or give it a budget" : ""}`;
}

function downtime(
  replica: Replica,
  { objection, pods }: { objection?: string; pods: number },
  moved?: string,
): Finding {
  const { kind, namespace, name } = replica.workload!.ref;
  const object: ObjectRef = { kind, namespace, name };
  const cause =
    pods === 1
      ? "its only ready pod is evicted"
      : `all its ${count(pods, "ready pod")} ${moved ?? "are on one node"}`;
  const message = `it would have no ready pod for a while: ${cause}`;
  const cure = cureForDowntime(replica, pods, !objection);
  if (!objection)
    return finding("warning", "Downtime", object, `${message}; surge cures that`, [
      { set: "surge", to: true },
      `, or ${cure}`,
    ]);
  return finding(
    "warning",
    "Downtime",
    object,
    `${message}; surge does not help, as ${objection}`,
    `plan for that, or ${cure}`,
  );
}

/** For a budget's finding, whose remedy offers a surge that would be declined. */
export function withoutSurge(found: Finding, objection: string): Finding {
  return { ...found, message: `${found.message}; surge does not help, as ${objection}` };
}

function plightOf({ spec, status }: Pod): string {
  const waiting = status?.containerStatuses?.find(({ state }) => state?.waiting?.reason);
  return spec?.nodeName ? (waiting?.state?.waiting?.reason ?? "not ready") : "not scheduled";
}

interface Obstacle {
  code: "NoCapacity" | "PinnedToNode";
  cause: string;
  cure: string;
}

function obstacleOf(model: Model, { replica, node, obstacles }: Trouble & { obstacles: string[] }): Obstacle {
  const { pod, shape } = replica;
  const { selected, nodes } = shape.pool;
  const ties = tiesOf(model, pod);
  if (ties && selected.length === 1 && selected[0] === node) {
    const cause = `it is held to ${nameOf(model, node)} by ${ties}`;
    return { code: "PinnedToNode", cause, cure: "let it run on other nodes" };
  }
  if (selected.length === 0)
    return {
      code: "NoCapacity",
      cause: `no node matches ${ties}`,
      cure: "label a node to match, or change the pod",
    };
  const tainted =
    selected.length > nodes.length ? selected.find((one) => !shape.pool.members.has(one)) : undefined;
  const taint = tainted === undefined ? undefined : untoleratedTaint(pod.spec, model.fleet.nodes[tainted]!);
  const reasons = [
    ...obstacles,
    ...(taint ? [`the taint ${taint.key}`] : []),
    ...(selected.length < model.fleet.nodes.length ? [ties] : []),
  ];
  const why = reasons.length > 0 ? ` (${reasons.join("; ")})` : " (none is schedulable)";
  const lacksRoom = obstacles.some((reason) => reason.startsWith("too "));
  const cure = lacksRoom ? "add a node or free some room" : "add a node that it can use";
  return { code: "NoCapacity", cause: `no other node can take it${why}`, cure };
}

function tiesOf({ directory }: Model, pod: Pod): string {
  const volumes = directory.volumesOf(pod).filter((volume) => reachOf(volume).length > 0);
  const selector = Object.entries(pod.spec?.nodeSelector ?? {}).map(([key, value]) => `${key}=${value}`);
  return [
    ...(selector.length > 0 ? [`its nodeSelector ${listed(selector)}`] : []),
    ...(requiredNodeTerms(pod.spec) ? ["its node affinity"] : []),
    ...volumes.map(({ metadata }) => `its volume ${metadata.name}`),
  ].join(" and ");
}

function whyNotBack(model: Model, { replica, node }: Trouble): string {
  const own = model.fleet.nodes[node]!;
  const { name } = own.metadata;
  const taint = untoleratedTaint(replica.pod.spec, own);
  if (own.spec?.unschedulable && !model.inProgress.has(name)) return `${name} stays cordoned`;
  if (taint) return `${name} would not take it back, because of the taint ${taint.key}`;
  return `${name} would not take it back`;
}
