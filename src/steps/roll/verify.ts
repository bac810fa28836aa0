import { firm, type Finding } from "../../core/findings/finding.ts";
import { foreignCordon, isCordoned } from "../../core/kube/cordon.ts";
import { kubeletVersionOf, nameOf } from "../../core/kube/objects.ts";
import { moved, verifyPatch } from "../../core/roll/moves.ts";
import type { NodeRecord } from "../../core/roll/node-record.ts";
import { announce } from "../shared/events.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import type { RollStep } from "./scene.ts";
import { timeOf } from "./store.ts";

/** To accept NodeNotReady admits a node that was down before, and never one that the upgrade broke. */
export function insistOnReady(findings: Finding[], { wasDown }: NodeRecord): Finding[] {
  return findings.map((one) => (one.code === "NodeNotReady" && !wasDown ? firm(one) : one));
}

/** Waits for each node, on evidence newer than this call, and only then uncordons it. */
export const verify: RollStep = (scene, nodes) =>
  scene.onEach(nodes, "verify", async (node) => {
    const { args, run, outer } = scene;
    const [name, upgraded, known] = [nameOf(node), timeOf(outer), moved(node, run.roll.id, "verify")];
    const { boot_id: bootId, booted_at: booted } = scene.hostOf(node) ?? {};
    const boot = known.boot && { bootId, before: known.boot, bootedAt: booted && booted * 1000 };
    const readyPods = known.baseline?.nodePods ?? [];
    const goal = {
      name,
      version: args.target_version,
      readyPods,
      fresh: true,
      beforeUncordon: true,
      ...boot,
    };
    const findings = insistOnReady(await waitForNode(outer, goal, args.timeout), known);
    scene.insist({
      msg: `${name} has not come back, and stays cordoned`,
      findings,
      failed: outer.signal.aborted,
    });

    const entry = { times: { upgraded, verified: timeOf(outer) }, findings };
    const back = await scene.changeNode(node, (now) => verifyPatch(now, run.roll, entry));
    const msg = `${name} is back at ${kubeletVersionOf(back)}${isCordoned(back) ? "" : ", and uncordoned"}`;
    await announce(outer, back, "Upgraded", msg);
    scene.said.push(msg);
    if (isCordoned(back)) scene.findings.push(foreignCordon(back));
  });
