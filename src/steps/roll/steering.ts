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

export interface Steering {
  /** Every node of the cluster. */
  nodes: Node[];
  /** The names of the nodes about to be drained, and of those still to do after them. */
  wave: string[];
  pending: string[];
}

const PATCHES_AT_ONCE = 16;

/** Taints the nodes still to do and no others, so that the wave's pods go to nodes that are done. */
export async function steerEvictions(context: Context, steering: Steering): Promise<Finding[]> {
  const pending = new Set(steering.pending);
  const piling = pending.size > 0 ? await podsThatWouldPile(context, steering) : [];
  const isWanted = (node: Node): boolean =>
    pending.has(nameOf(node)) && !piling.some(({ spec }) => couldHost(spec, node));
  return setTaints(context, steering.nodes, isWanted);
}

/** Takes the taint off every node, whichever run set it. */
export function stopSteering(context: Context, nodes: Node[]): Promise<Finding[]> {
  return setTaints(context, nodes, () => false);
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
async function setTaints(
  context: Context,
  nodes: Node[],
  isWanted: (node: Node) => boolean,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const queue = nodes.values();
  const work = async (): Promise<void> => {
    for (const node of queue)
      await update(context, "Node", node, (now) => steeringPatch(now, isWanted(node))).catch(
        (error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
          findings.push(refused(node, isWanted(node), error));
        },
      );
  };
  await Promise.all(Array.from({ length: PATCHES_AT_ONCE }, work));
  return findings;
}

function refused(node: Node, wanted: boolean, { message }: ApiError): Finding {
  const { key } = STEERING_TAINT;
  const [what, remedy] = wanted
    ? ["set, so pods may be evicted more than once", "allow that taint, or turn slipway_prefer_upgraded off"]
    : ["removed", `run kubectl taint node ${node.metadata.name} ${key}-`];
  return nodeFinding(
    "warning",
    "Forbidden",
    node,
    `the taint ${key} could not be ${what}: ${message}`,
    remedy,
  );
}
