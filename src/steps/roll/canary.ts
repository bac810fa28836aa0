import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, refTo, titleOf } from "../../core/kube/objects.ts";
import { proofFrom } from "../../core/roll/canary.ts";
import { giveUpPatch } from "../../core/roll/moves.ts";
import { isUnfinished, nodeRecordOf } from "../../core/roll/node-record.ts";
import { listed } from "../../core/text.ts";
import { diagnosePod, noEvidence } from "../../core/workloads/diagnosis.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { Waiter } from "../shared/waiter.ts";
import { readEvidence } from "../workloads/read-evidence.ts";
import { Scene } from "./scene.ts";

/** A controller that has made no replacement by then is waiting for something else, such as the uncordon. */
const PLACEMENT_MS = 3000;

/** Gives errors for the pods that replace a drained wave's, and that are not ready on upgraded nodes after `seconds`. */
async function waitForProof({ outer, wave, run }: Scene, seconds: number): Promise<Finding[]> {
  const before = wave.flatMap((node) => nodeRecordOf(node)?.baseline?.workloads ?? []);
  const back = Object.entries(run.roll.copies ?? {}).filter(([, copy]) => !isUnfinished(copy));
  const upgraded = new Set(back.map(([name]) => name));
  if (before.length === 0 || upgraded.size === 0) return [];

  const waiter = new Waiter(outer, seconds);
  const namespaces = [...new Set(before.map(({ namespace }) => namespace))];
  const views = await Promise.all(namespaces.map((namespace) => waiter.watch("Pod", { namespace })));
  const patience = outer.clock.now() + PLACEMENT_MS;
  const { look } = await waiter.until(() => {
    const pods = views.flatMap(({ items }) => [...items.values()]);
    const { unready, unplaced } = proofFrom(pods, before, upgraded);
    const homeless = outer.clock.now() < patience ? unplaced : [];
    const waiting = [
      ...unready.map(({ pod }) => ({
        name: titleOf(refTo("Pod", pod)),
        reason: `not ready on ${pod.spec?.nodeName}`,
      })),
      ...homeless.map((workload) => ({ name: titleOf(workload), reason: "its replacement has no node yet" })),
    ];
    return { headline: "Waiting for the evicted pods to get ready on upgraded nodes", waiting, unready };
  });

  const pods = look.unready.map(({ pod }) => pod);
  const evidence =
    pods[0] && (await waiter.explain((late) => readEvidence(late, namespaces, pods, new OptionalReads())));
  const findings = look.unready.flatMap(({ pod, workload: { kind, namespace, name } }) => {
    const about = { workload: { kind, namespace, name }, node: pod.spec?.nodeName };
    const found = diagnosePod(pod, titleOf(about.workload), evidence ?? noEvidence);
    return found.map((one) => ({ ...one, ...about }));
  });
  return waiter.conclude({ kind: "Workload", name: "*" }, findings);
}

/** An upgrade that breaks pods must reach no further node, and the room of those that are drained is needed. */
export async function proveUpgrade(scene: Scene, seconds: number): Promise<void> {
  const findings = await waitForProof(scene, seconds);
  scene.outer.signal.throwIfAborted();
  if (!scene.stops({ findings })) return void scene.findings.push(...findings);
  const untouched = scene.wave.filter((node) => nodeRecordOf(node)?.phase === "cordoned");
  const why = "pods do not get ready on an upgraded node";
  for (const node of untouched) {
    await scene.changeNode(node, giveUpPatch);
    await announce(scene.outer, node, "Uncordoned", `put back, as ${why}`, "Warning");
  }
  const back = untouched.length > 0 ? `; put back untouched: ${listed(untouched.map(nameOf))}` : "";
  scene.fail(undefined, "upgrade", { msg: `${why}, so no further node is upgraded${back}`, findings });
}
