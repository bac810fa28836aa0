import { finding, isAccepted, type Finding } from "../findings/finding.ts";
import { isCordoned } from "../kube/cordon.ts";
import { isControlPlane } from "../kube/node-roles.ts";
import { isReady, kubeletVersionOf, nameOf, refTo, type Node } from "../kube/objects.ts";
import { parseVersion } from "../kube/version.ts";
import { count, listed } from "../text.ts";
import { isOut, nodeRecordOf, unfinished } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";
import { isUpgradedBy, type OpenState } from "./state.ts";

/** Which nodes are out, and whether more may go. The plan, each wave and the end of a run all ask here. */

function about(
  node: Node,
  ...[severity, code, message, remedy]: [Finding["severity"], Finding["code"], string, string]
): Finding {
  return finding(severity, code, refTo("Node", node), message, remedy);
}

const LEAVING_TAINTS = ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"];

/** An autoscaler may remove a node once the roll has let go of it. */
function isLeaving({ metadata, spec }: Node): boolean {
  return Boolean(metadata.deletionTimestamp ?? spec?.taints?.some(({ key }) => LEAVING_TAINTS.includes(key)));
}

/** Errors for the nodes that were Ready until the roll upgraded them, and are not now. Nothing accepts these. */
export function brokenByRoll({ all, roll }: OpenState): Finding[] {
  return all
    .filter((node) => isUpgradedBy(roll, node) && !isReady(node) && !nodeRecordOf(node)?.wasDown)
    .filter((node) => !roll.skipped?.includes(nameOf(node)) && !isLeaving(node))
    .map((node) => {
      const remedy = `fix it and run again, or go on without it: slipway skip ${nameOf(node)}`;
      return {
        ...about(node, "error", "NodeNotReady", "the roll upgraded it, and it is not Ready now", remedy),
        firm: true,
      };
    });
}

/** Warnings for the nodes outside the roll that have gone down since it began. */
export function downElsewhere({ all: nodes, roll: { waves, unreadyNodes } }: OpenState): Finding[] {
  const known = new Set([...waves.flat(), ...unreadyNodes]);
  const message = "it is not in the roll, and has stopped being Ready since the roll began";
  return nodes
    .filter((node) => !isReady(node) && !isOut(node) && !known.has(nameOf(node)))
    .map((node) =>
      about(node, "warning", "NodeNotReady", message, "find out why, or stop the roll with slipway pause"),
    );
}

/** Errors for the nodes that count against max_unavailable: first those that a roll has out. */
export function nodesOut({ all: nodes, roll }: OpenState, accept?: readonly string[]): Finding[] {
  const [members, skipped] = [new Set(roll.waves.flat()), new Set(roll.skipped)];
  const [wereDown, wereCordoned] = [new Set(roll.unreadyNodes), new Set(roll.cordonedNodes)];
  const counted = nodes.filter((node) => !skipped.has(nameOf(node)));
  const sinceBegin = (node: Node): Finding[] => {
    const skip = `or go on without it: slipway skip ${nameOf(node)}`;
    const down = about(
      node,
      "error",
      "NodeNotReady",
      "it has stopped being Ready since the roll began",
      `fix it, ${skip}`,
    );
    if (!isReady(node) && !wereDown.has(nameOf(node)) && !isAccepted(down, accept)) return [down];
    if (!isCordoned(node) || !roll.cordonedNodes || wereCordoned.has(nameOf(node))) return [];
    const message = "someone has cordoned it since the roll began";
    return [about(node, "error", "ForeignCordon", message, `uncordon it when its owner is done, ${skip}`)];
  };
  return [
    ...counted
      .filter(isOut)
      .map((node) =>
        unfinished(
          node,
          "error",
          `let the run take it first, or check it by hand and run slipway uncordon ${nameOf(node)}`,
        ),
      ),
    ...counted
      .filter(
        (node) => members.has(nameOf(node)) && !isOut(node) && !(isUpgradedBy(roll, node) && isLeaving(node)),
      )
      .flatMap(sinceBegin),
  ];
}

export interface Refusal {
  msg: string;
  findings: Finding[];
}

/** Why a wave may not be taken out while the nodes of `out` are. One that is out already can always be finished. */
export function refusalOf(
  wave: Node[],
  out: Finding[],
  roll: RollRecord,
  nodes: ReadonlyMap<string, Node>,
): Refusal | undefined {
  if (wave.every(isOut)) return undefined;
  const names = wave.map(nameOf);
  const others = out.filter(({ object }) => !names.includes(object.name));
  const limitOf = (name: string): number => roll.limits?.[name] ?? roll.maxUnavailable;
  const most = Math.min(...[...names, ...others.map(({ object }) => object.name)].map(limitOf));
  if (wave.length + others.length > most) {
    const hint = wave.length > most ? ": lower the play's serial, or raise slipway_max_unavailable" : "";
    return {
      msg: `cordoning ${listed(names)} would put ${count(wave.length + others.length, "node")} out, and at most ${most} may be${hint}`,
      findings: others.slice(0, Math.max(0, most + 1 - wave.length)).map((one) => ({ ...one, firm: true })),
    };
  }

  const taken = others.flatMap(({ object }) => nodes.get(object.name) ?? []).filter(isOut);
  const controlPlane = [...wave, ...taken].filter(isControlPlane);
  if (controlPlane.length < 2 || !wave.some(isControlPlane)) return undefined;
  const message = "it would be out together with another control-plane node";
  const remedy = "take control-plane nodes one at a time: use serial: 1, or the playbook";
  return {
    msg: `${listed(controlPlane.map(nameOf))} are control-plane nodes, and only one may be out`,
    findings: controlPlane.map((node) => ({
      ...about(node, "error", "QuorumAtRisk", message, remedy),
      firm: true,
    })),
  };
}

/** Errors where workers would get a new minor version before a control-plane node that is `later`. */
export function aheadOfControlPlane(wave: Node[], later: Node[], { target = "" }: RollRecord): Finding[] {
  const minorOf = (version = ""): number => parseVersion(version)?.minor ?? NaN;
  const workers = wave.filter((node) => !isControlPlane(node) && !isOut(node)).map(nameOf);
  const message = `it is not at ${target} yet, and no kubelet may be newer than an API server`;
  const remedy = `upgrade it before ${listed(workers)}`;
  return (workers.length > 0 ? later : [])
    .filter((node) => isControlPlane(node) && minorOf(kubeletVersionOf(node)) < minorOf(target))
    .map((node) => about(node, "error", "VersionSkew", message, remedy));
}
