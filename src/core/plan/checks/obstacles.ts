import { dataOnHost } from "../../drain/losses.ts";
import type { Pod } from "../../kube/objects.ts";
import { listed } from "../../text.ts";
import type { Model } from "../model.ts";
import { requiredNodeTerms, untoleratedTaint } from "../scheduler/could-host.ts";
import { reachOf } from "../scheduler/node-sets.ts";
import { OS_LABEL, systemOf } from "../scheduler/systems.ts";
import type { Trouble } from "../simulate/trouble.ts";

/** Why a pod has no node to go to. A cause is named only if removing it would help. */
export interface Obstacle {
  code: "NoCapacity" | "PinnedToNode";
  cause: string;
  cure: string;
}

export const KEEP_TO_SYSTEM = `give the pod a nodeSelector for ${OS_LABEL}, or taint the other system's nodes`;

/** A pod may be held to its node so as to stay with its data. */
export function howToUntie({ around }: Model, pod: Pod): string {
  const first =
    dataOnHost(pod, around).length > 0 ? "move its data to a volume that follows the pod, and " : "";
  return `${first}let it run on other nodes`;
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

/** Whether a node that the pod's ties rule out would take it without them. */
function wouldUntyingHelp({ fleet, inProgress }: Model, pod: Pod, selected: readonly number[]): boolean {
  const allowed = new Set(selected);
  return fleet.nodes.some(
    (node, index) =>
      !allowed.has(index) &&
      (!node.spec?.unschedulable || inProgress.has(node.metadata.name)) &&
      !untoleratedTaint(pod.spec, node),
  );
}

export function obstacleOf(
  model: Model,
  { replica, node, obstacles }: Trouble & { obstacles: string[] },
): Obstacle {
  const { pod, shape } = replica;
  const { nodes } = model.fleet;
  const { selected, members, otherSystem } = shape.usable;
  const ties = tiesOf(model, pod);
  if (selected.length === 0)
    return {
      code: "NoCapacity",
      cause: `no node matches ${ties}`,
      cure: "label a node to match, or change the pod",
    };
  if (nodes.length === 1) return { code: "NoCapacity", cause: "there is no other node", cure: "add a node" };

  const isTied = ties !== "" && wouldUntyingHelp(model, pod, selected);
  if (isTied && selected.length === 1 && selected[0] === node) {
    const cause = `it is held to ${nodes[node]!.metadata.name} by ${ties}`;
    return { code: "PinnedToNode", cause, cure: howToUntie(model, pod) };
  }
  const tainted = selected.find((one) => one !== node && !members.has(one) && !otherSystem.includes(one));
  const others = otherSystem
    .slice(0, 1)
    .map((one) => `${nodes[one]!.metadata.name} runs ${systemOf(nodes[one]!)}`);
  const taint = tainted === undefined ? undefined : untoleratedTaint(pod.spec, nodes[tainted]!);
  const reasons = [
    ...obstacles,
    ...others,
    ...(taint ? [`the taint ${taint.key}`] : []),
    ...(isTied ? [ties] : []),
  ];
  const why = reasons.length > 0 ? reasons.join("; ") : "each is cordoned, not Ready or tainted";
  const lacksRoom = obstacles.some((reason) => reason.startsWith("too "));
  const cure = lacksRoom ? "add a node or free some room" : "add a node that it can use";
  return { code: "NoCapacity", cause: `no other node can take it (${why})`, cure };
}
