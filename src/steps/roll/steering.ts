import { ApiError } from "../../core/errors.ts";
import { nodeFinding, type Finding } from "../../core/findings/finding.ts";
import { zoneOf } from "../../core/kube/node-roles.ts";
import { nameOf, titleOf, type Node, type Pod } from "../../core/kube/objects.ts";
import { isActive, isDaemon, workloadOf } from "../../core/kube/pods.ts";
import { couldHost } from "../../core/plan/scheduler/could-host.ts";
import {
  isSteered,
  levelsOf,
  soleTarget,
  STEERING_TAINT,
  steeringPatch,
  wouldPile,
} from "../../core/plan/scheduler/steering.ts";
import { groupBy } from "../../core/text.ts";
import { podsOn, type Context } from "../../ports.ts";
import { update } from "../shared/update.ts";

/** Every node of the cluster, and the names of those about to be drained, and of those still to do after them. */
type Steering = { nodes: Node[]; wave: string[]; pending: string[] };

const PATCHES_AT_ONCE = 16;

/** Taints the nodes still to do and no others, so that the wave's pods go to nodes that are done. */
export async function steerEvictions(context: Context, steering: Steering): Promise<Finding[]> {
  const pending = new Set(steering.pending);
  const piling = pending.size > 0 ? await podsThatWouldPile(context, steering) : [];
  const [queue, findings] = [steering.nodes.values(), [] as Finding[]];
  const work = async (): Promise<void> => {
    for (const node of queue) {
      const wanted = pending.has(nameOf(node)) && !piling.some(({ spec }) => couldHost(spec, node));
      findings.push(...(await setTaint(context, node, wanted)));
    }
  };
  await Promise.all(Array.from({ length: PATCHES_AT_ONCE }, work));
  return findings;
}

/** Takes the taint off every node, whichever run set it. */
export function stopSteering(context: Context, nodes: Node[]): Promise<Finding[]> {
  return steerEvictions(context, { nodes, wave: [], pending: [] });
}

/** One pod of each workload that the taint would put on a single node, or in a single zone. */
async function podsThatWouldPile({ read }: Context, { nodes, wave, pending }: Steering): Promise<Pod[]> {
  const leaving = new Set(wave);
  const toDo = new Set([...wave, ...pending]);
  const untainted = nodes.filter(({ metadata }) => !toDo.has(metadata.name));
  if (untainted.length === 0) return [];
  function* hostsOf({ spec }: Pod): Generator<string> {
    for (const node of untainted) if (couldHost(spec, node)) yield node.metadata.name;
  }

  const pods = await Promise.all(wave.map((name) => read.list("Pod", podsOn(name))));
  const zones = new Map(nodes.map((node) => [node.metadata.name, zoneOf(node)]));
  const levels = levelsOf([...zones.keys()], (name) => zones.get(name));
  const suspects = [...byWorkload(pods.flat())].flatMap(([workload, [pod]]) =>
    levels.flatMap((placeOf) => {
      const target = isSteered(pod) ? soleTarget(hostsOf(pod), placeOf) : undefined;
      return target === undefined ? [] : [{ workload, pod, target, placeOf }];
    }),
  );
  const piling: Pod[] = [];
  for (const [namespace, ofNamespace] of groupBy(suspects, ({ pod }) => pod.metadata.namespace)) {
    const replicas = byWorkload(await read.list("Pod", { namespace }));
    for (const { workload, pod, target, placeOf } of ofNamespace) {
      const homes = replicas.get(workload)?.flatMap(({ spec }) => spec?.nodeName ?? []) ?? [];
      if (wouldPile(homes, leaving, target, placeOf)) piling.push(pod);
    }
  }
  return piling;
}

function byWorkload(pods: Pod[]): Map<string, [Pod, ...Pod[]]> {
  const replicas = pods.filter((pod) => isActive(pod) && !isDaemon(pod) && workloadOf(pod));
  return groupBy(replicas, (pod) => titleOf(workloadOf(pod)!));
}

/** The taint only saves evictions, so a write that is refused is a warning. */
async function setTaint(context: Context, node: Node, wanted: boolean): Promise<Finding[]> {
  try {
    await update(context, "Node", node, (now) => steeringPatch(now, wanted));
    return [];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const { key } = STEERING_TAINT;
    const [what, remedy] = wanted
      ? [
          "set, so pods may be evicted more than once",
          "allow that taint, or turn slipway_prefer_upgraded off",
        ]
      : ["removed", `run kubectl taint node ${nameOf(node)} ${key}-`];
    const message = `the taint ${key} could not be ${what}: ${error.message}`;
    return [nodeFinding("warning", "Forbidden", node, message, remedy)];
  }
}
