import { nameOf, type Node } from "../../core/kube/objects.ts";
import { EXCLUSION_LABEL, servesLoadBalancers } from "../../core/kube/services.ts";
import { excludePatch } from "../../core/roll/moves.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { Context } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import { Scene } from "./scene.ts";

/** Takes a wave's nodes from the load balancers, in time for those to let go of them. */

/**
 * When a wave may leave: once the balancers have had their time to take the last one back. Undefined where no
 * other node could serve, so that to leave early would only lengthen the downtime.
 */
export function leavingTime({ args, run }: Scene, all: Node[], wave: string[]): number | undefined {
  const serving = all.filter((node) => !wave.includes(nameOf(node)) && servesLoadBalancers(node));
  if (!run.usesBalancers || serving.length === 0) return undefined;
  const rejoined = serving.map((node) => Date.parse(nodeRecordOf(node)?.log?.times.verified ?? "") || 0);
  return Math.max(...rejoined) + args.load_balancer_wait * 1000;
}

async function until(context: Context, time: number, name: string, reason: string): Promise<void> {
  while (context.clock.now() < time) {
    context.progress({ headline: "Waiting for the load balancers", waiting: [{ name, reason }] });
    await new Alarm(context).wait(time - context.clock.now());
  }
}

/** Resolves, once the node has the label, with the time at which the balancers will have let go of it. */
export async function leaveBalancers(context: Context, scene: Scene, node: Node): Promise<number> {
  const { leavesAt } = scene.run.turn;
  if (leavesAt === undefined) return 0;
  if (!(EXCLUSION_LABEL in (node.metadata.labels ?? {})))
    await until(context, leavesAt, nameOf(node), "it leaves them once they have taken the last wave back");
  const out = await scene.changeNode(node, (now) => excludePatch(now, context.clock.now()));
  const since = Date.parse(nodeRecordOf(out)?.excludedAt ?? "");
  return since ? since + scene.args.load_balancer_wait * 1000 : 0;
}

/** The last wait before a node's tasks. */
export async function beOutOfBalancers(scene: Scene, node: Node): Promise<void> {
  const { outer } = scene;
  await until(outer, await leaveBalancers(outer, scene, node), nameOf(node), "they may still send to it");
  await scene.changeNode(node, (now) => excludePatch(now, outer.clock.now()));
}
