import {
  cordonPatch,
  foreignCordon,
  isCordoned,
  isOurCordon,
  uncordonPatch,
} from "../../core/kube/cordon.ts";
import type { Node } from "../../core/kube/objects.ts";
import { EXCLUSION_LABEL } from "../../core/kube/services.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { Context, Permission } from "../../ports.ts";
import { announce } from "../shared/events.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { undoSurgesOn } from "./undo-surge.ts";

export function lackingOnNodes(context: Context, nodes: Node[]): Promise<Permission[]> {
  return lacking(
    context,
    nodes.map(({ metadata: { name } }) => ({ verb: "patch", kind: "Node", name })),
  );
}

export function cordon(context: Context, node: Node): Promise<Node> {
  return updateNode(context, node, (now) =>
    isCordoned(now) ? undefined : cordonPatch(now, context.clock.now()),
  );
}

function uncordon(context: Context, node: Node, ownedOnly: boolean): Promise<Node> {
  const mayLift = ownedOnly ? isOurCordon : isCordoned;
  // A node that is put back by hand is no longer held against autoscalers, or out of load balancers, for a roll.
  return updateNode(context, node, (now) => {
    if (!mayLift(now)) return undefined;
    const record = nodeRecordOf(now);
    const patch = uncordonPatch(record?.restore) as { metadata: object };
    const labels = { [EXCLUSION_LABEL]: null };
    return record?.ownsExclusion ? { ...patch, metadata: { ...patch.metadata, labels } } : patch;
  });
}

export interface Scheduling {
  name: string;
  schedulable: boolean;
}

export function schedulingOf(node: Node): Scheduling {
  return { name: node.metadata.name, schedulable: !isCordoned(node) };
}

export function schedulingLine(node: Node): string {
  return `node ${node.metadata.name}: ${isCordoned(node) ? "cordoned" : "schedulable"}\n`;
}

export function schedulingDiff(before: Node[], after: Node[]): NonNullable<Outcome["diff"]> {
  return { before: before.map(schedulingLine).join(""), after: after.map(schedulingLine).join("") };
}

/** In k8s_drain's words, which playbooks match on. */
export function schedulingSentence(before: Node, after: Node): string {
  const already = isCordoned(before) === isCordoned(after) ? "already " : "";
  return `node ${after.metadata.name} ${already}marked ${isCordoned(after) ? "unschedulable" : "schedulable"}.`;
}

export async function setSchedulable(
  context: Context,
  nodes: Node[],
  { schedulable, ownedOnly }: { schedulable: boolean; ownedOnly: boolean },
): Promise<Outcome & { nodes: Scheduling[] }> {
  const changing = nodes.filter((node) => isCordoned(node) === schedulable);
  const findings = insistOn(context, await lackingOnNodes(context, changing));
  const changes = await Promise.all(
    nodes.map(async (before) => {
      const after = await (schedulable ? uncordon(context, before, ownedOnly) : cordon(context, before));
      if (isCordoned(after) !== isCordoned(before))
        await announce(
          context,
          after,
          schedulable ? "Uncordoned" : "Cordoned",
          schedulingSentence(before, after),
        );
      if (!schedulable || !isCordoned(after)) return { after, sentence: schedulingSentence(before, after) };
      findings.push(foreignCordon(after));
      return { after, sentence: `node ${after.metadata.name} stays unschedulable.` };
    }),
  );
  const returned = changes.filter(({ after }, index) => isCordoned(nodes[index]!) && !isCordoned(after));
  findings.push(
    ...(await Promise.all(returned.map(({ after }) => undoSurgesOn(context, after.metadata.name)))).flat(),
  );
  const sentences = changes.map(({ sentence }) => sentence).join(" ");
  const updated = changes.map(({ after }) => after);
  return {
    msg: context.write.stores ? sentences : `Check mode: ${sentences}`,
    findings,
    nodes: updated.map(schedulingOf),
    diff: schedulingDiff(nodes, updated),
  };
}
