import { Blocked, InputError } from "../errors.ts";
import { asWarning, firm, isAccepted, nodeFinding, type Code, type Finding } from "../findings/finding.ts";
import { isCordoned } from "../kube/cordon.ts";
import { isControlPlane } from "../kube/node-roles.ts";
import { isReady, kubeletVersionOf, nameOf, type Node } from "../kube/objects.ts";
import { parseVersion } from "../kube/version.ts";
import { count, listed } from "../text.ts";
import { byHand, isOut, nodeRecordOf, unfinished } from "./node-record.ts";
import { isUpgradedBy, phaseOf, type OpenState } from "./state.ts";

/** Which nodes are out, and whether more may go. The plan, each wave and the end of a run all ask here. */

const LEAVING_TAINTS = ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"];

/** An autoscaler may remove a node once the roll has let go of it. */
function isLeaving({ metadata, spec }: Node): boolean {
  return Boolean(metadata.deletionTimestamp ?? spec?.taints?.some(({ key }) => LEAVING_TAINTS.includes(key)));
}

function fault(code: Code, node: Node, message: string, remedy: string): Finding {
  const either = `${remedy}, or go on without it: slipway skip ${nameOf(node)}`;
  return nodeFinding("error", code, node, message, either);
}

/** Errors for the nodes that were Ready until the roll upgraded them, and are not now. Nothing accepts these. */
export function brokenByRoll({ all, roll }: OpenState): Finding[] {
  const message = "the roll upgraded it, and it is not Ready now";
  return all
    .filter((node) => !isReady(node) && isUpgradedBy(roll, node) && !nodeRecordOf(node)?.wasDown)
    .filter((node) => !roll.skipped?.includes(nameOf(node)) && !isLeaving(node))
    .map((node) => firm(fault("NodeNotReady", node, message, "fix it and run again")));
}

/** Warnings for the nodes outside the roll that have gone down since it began. */
export function downElsewhere({ all, roll: { waves, unreadyNodes } }: OpenState): Finding[] {
  const known = new Set([...waves.flat(), ...unreadyNodes]);
  const message = "it is not in the roll, and has stopped being Ready since the roll began";
  const remedy = "find out why, or stop the roll with slipway pause";
  return all
    .filter((node) => !isReady(node) && !isOut(node) && !known.has(nameOf(node)))
    .map((node) => nodeFinding("warning", "NodeNotReady", node, message, remedy));
}

/** Errors for the nodes that count against max_unavailable: first those that a roll has out. */
export function nodesOut({ all, nodes, roll }: OpenState, accept?: readonly string[]): Finding[] {
  const counted = all.filter((node) => !roll.skipped?.includes(nameOf(node)));
  const sinceBegin = (node: Node): Finding[] => {
    const name = nameOf(node);
    if (!nodes.get(name)?.wave || isOut(node) || (isUpgradedBy(roll, node) && isLeaving(node))) return [];
    const down = fault("NodeNotReady", node, "it has stopped being Ready since the roll began", "fix it");
    if (!isReady(node) && !roll.unreadyNodes.includes(name) && !isAccepted(down, accept)) return [down];
    if (!isCordoned(node) || (roll.cordonedNodes?.includes(name) ?? true)) return [];
    const message = "someone has cordoned it since the roll began";
    return [fault("ForeignCordon", node, message, "uncordon it when its owner is done")];
  };
  const taken = (node: Node): Finding =>
    unfinished(node, "error", `let the run take it first, or ${byHand(node)}`);
  return [...counted.filter(isOut).map(taken), ...counted.flatMap(sinceBegin)];
}

/** Why a wave may not be taken out while the nodes of `out` are. One that is out already can always be finished. */
export function refusalOf(wave: Node[], out: Finding[], { roll, nodes }: OpenState): Blocked | undefined {
  if (wave.every(isOut)) return undefined;
  const names = wave.map(nameOf);
  const others = out.filter(({ object }) => !names.includes(object.name));
  const together = [...names, ...others.map(({ object }) => object.name)];
  const most = Math.min(...together.map((name) => roll.limits?.[name] ?? roll.maxUnavailable));
  const hint = wave.length > most ? ": lower the play's serial, or raise slipway_max_unavailable" : "";
  const excess = `cordoning ${listed(names)} would put ${count(together.length, "node")} out, and at most ${most} may be${hint}`;
  if (together.length > most)
    return new Blocked(excess, others.slice(0, Math.max(0, most + 1 - wave.length)).map(firm));

  const taken = others.flatMap(({ object }) => nodes.get(object.name)?.node ?? []).filter(isOut);
  const controlPlane = [...wave, ...taken].filter(isControlPlane);
  if (controlPlane.length < 2 || !wave.some(isControlPlane)) return undefined;
  const message = "it would be out together with another control-plane node";
  const remedy = "take control-plane nodes one at a time: use serial: 1, or the playbook";
  return new Blocked(
    `${listed(controlPlane.map(nameOf))} are control-plane nodes, and only one may be out`,
    controlPlane.map((node) => firm(nodeFinding("error", "QuorumAtRisk", node, message, remedy))),
  );
}

/** Errors where workers would get a new minor version before a control-plane node that is `later`. */
export function aheadOfControlPlane({ roll, nodes }: OpenState, wave: Node[], later: string[]): Finding[] {
  const minorOf = (version = ""): number => parseVersion(version)?.minor ?? NaN;
  const workers = listed(wave.filter((node) => !isControlPlane(node) && !isOut(node)).map(nameOf));
  const message = `it is not at ${roll.target} yet, and no kubelet may be newer than an API server`;
  return later
    .flatMap((name) => nodes.get(name)?.node ?? [])
    .filter((node) => workers && minorOf(kubeletVersionOf(node)) < minorOf(roll.target))
    .map((node) => nodeFinding("error", "VersionSkew", node, message, `upgrade it before ${workers}`));
}

/** What each wave's cordon will say of the nodes that are out, if nothing changes until then. */
export function outageOfWaves(state: OpenState, waves: string[][], accept?: readonly string[]): Finding[] {
  const nodesOf = (names: string[]): Node[] => names.flatMap((name) => state.nodes.get(name)?.node ?? []);
  const keyOf = ({ code, object }: Finding): string => code + object.name;
  const broken = brokenByRoll(state);
  const errors = new Map(broken.map((one) => [keyOf(one), one]));
  let out = nodesOut(state, accept).filter((one) => !errors.has(keyOf(one)));
  let later = nodesOf(waves.flat()).filter(isControlPlane).map(nameOf);
  for (const names of waves) {
    later = later.filter((name) => !names.includes(name));
    const wave = nodesOf(names).filter((node) => phaseOf(node, state.roll) !== "verified");
    const refusal = refusalOf(wave, out, state);
    // No node is to blame where a play's batch is too large by itself.
    if (refusal?.findings.length === 0) throw new InputError(refusal.message);
    for (const one of [...(refusal?.findings ?? []), ...aheadOfControlPlane(state, wave, later)])
      errors.set(keyOf(one), one);
    out = out.filter(({ code, object }) => code === "ForeignCordon" || !names.includes(object.name));
  }
  const warnings = out.filter((one) => !errors.has(keyOf(one))).map(asWarning);
  return [...errors.values(), ...warnings, ...downElsewhere(state)];
}
