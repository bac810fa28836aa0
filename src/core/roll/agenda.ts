import { nodeGone } from "../kube/cordon.ts";
import { Blocked, InputError } from "../errors.ts";
import { finding, isError, accepting, type Finding } from "../findings/finding.ts";
import { NodeDirectory } from "../kube/node-names.ts";
import { isReady, kubeletVersionOf, refTo, type Node } from "../kube/objects.ts";
import { count, groupBy, listed } from "../text.ts";
import { isAtVersion } from "../kube/version.ts";
import { isOut, phaseIn, unfinished } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** An inventory host. `node` is its node's name where the user gave one. */
export interface Host {
  name: string;
  node?: string;
  address?: string;
}

/** A wrong match would drain one machine and upgrade another, so a name and an address must not disagree. */
function nodeOf({ name, node: given, address }: Host, directory: NodeDirectory): Node | undefined {
  const named = directory.find(given ?? name);
  if (given || !address) return named;
  const [addressed, second] = directory.candidates(address);
  if (named && addressed && !second && addressed !== named)
    throw new InputError(
      `the host ${name} is ambiguous: its name is that of the node ${named.metadata.name}, and its address that of ${addressed.metadata.name}; set slipway_node_name`,
    );
  return named ?? directory.find(address);
}

/** Each host's node. A host whose node has left the unfinished roll gets a finding instead. */
export function matchHosts(
  hosts: Host[],
  nodes: Node[],
  roll: RollRecord | undefined,
): { matched: Map<string, Node>; gone: Finding[] } {
  const directory = new NodeDirectory(nodes);
  const present = new Set(nodes.map(({ metadata }) => metadata.name));
  const vanished = (roll?.waves.flat() ?? []).filter((name) => !present.has(name));
  const matched = new Map<string, Node>();
  const gone: Finding[] = [];
  for (const host of hosts) {
    const asked = host.node ?? host.name;
    const former = vanished.find((one) => one === asked.toLowerCase());
    const node = former ? undefined : nodeOf(host, directory);
    if (node || vanished.length === 0) matched.set(host.name, node ?? directory.require(asked));
    else gone.push(nodeGone(former ?? asked));
  }
  for (const [node, sharers] of groupBy(matched.keys(), (name) => matched.get(name)))
    if (sharers.length > 1)
      throw new InputError(
        `the hosts ${listed(sharers)} all mean the node ${node?.metadata.name}: set slipway_node_name on each`,
      );
  return { matched, gone };
}

export function checkTarget(roll: RollRecord | undefined, target: string | undefined): void {
  if (!roll || roll.target?.replace(/^v/, "") === target?.replace(/^v/, "")) return;
  const say = (version?: string): string => (version ? `the target ${version}` : "no target");
  throw new InputError(
    `the unfinished roll ${roll.id} has ${say(roll.target)}, and this run has ${say(target)}: finish that roll, or end it with slipway abort`,
  );
}

/** Whether nothing is left to do on a node. Its version alone never clears one that a roll has begun on. */
export function isDone(node: Node, roll: string | undefined, target: string | undefined): boolean {
  const phase = phaseIn(roll, node);
  if (phase) return phase === "done";
  return !isOut(node) && target !== undefined && isAtVersion(kubeletVersionOf(node), target);
}

/** Nodes that count against max_unavailable: those that a roll has out, and this roll's that went down since it began. */
export function nodesOut(nodes: Node[], roll: RollRecord | undefined): Node[] {
  const watched = new Set(roll?.waves.flat());
  for (const name of roll?.unreadyNodes ?? []) watched.delete(name);
  return nodes.filter((node) => isOut(node) || (watched.has(node.metadata.name) && !isReady(node)));
}

export function stillOut(node: Node, severity: "error" | "warning"): Finding {
  if (isOut(node))
    return unfinished(node, severity, "include it in the run, or see to it by hand and uncordon it");
  const message = "it has stopped being Ready since the roll began";
  return finding(severity, "NodeNotReady", refTo("Node", node), message, "bring it back, and run again");
}

/** Refuses to take more nodes out than `most`. Nodes that are out already can always be finished. */
export function checkRoom(
  wave: Node[],
  out: Node[],
  most: number,
  accept: readonly string[] | undefined,
): void {
  const names = new Set(wave.map(({ metadata }) => metadata.name));
  const others = out
    .filter(({ metadata }) => !names.has(metadata.name))
    .map((node) => stillOut(node, "error"));
  const counted = accepting(
    others,
    accept?.filter((code) => code === "NodeNotReady"),
  ).filter(isError);
  if (wave.every(isOut) || wave.length + counted.length <= most) return;
  const hint = wave.length > most ? ": lower the play's serial, or raise slipway_max_unavailable" : "";
  throw new Blocked(
    `cordoning ${listed([...names])} would put ${count(wave.length + counted.length, "node")} out, and at most ${most} may be${hint}`,
    counted,
  );
}
