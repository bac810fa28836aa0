import { isCordoned } from "../../core/kube/cordon.ts";
import { messageOf, Stopped } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { refTo, type Deployment } from "../../core/kube/objects.ts";
import {
  readSurge,
  replicasOf,
  SURGE_KEY,
  surgeOf,
  undoPatch,
  type SurgeRecord,
} from "../../core/drain/surge.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Context } from "../../ports.ts";
import { update } from "../shared/update.ts";

const OVERTIME = 10;
const SETTLE = { everyMs: 50, times: 60 };

export function findSurges({ read }: Context): Promise<Deployment[]> {
  return read.list("Deployment", { labelSelector: SURGE_KEY });
}

/** Until the extra replica is on its way out, a budget still counts it, and would let one pod too many go. */
async function awaitScaleDown(context: Context, { metadata }: Deployment): Promise<void> {
  for (let time = 0; time < SETTLE.times; time++) {
    const now = await context.read.get("Deployment", metadata);
    if (!now) return;
    const { observedGeneration, replicas = 0 } = now.status ?? {};
    if (observedGeneration === now.metadata.generation && replicas <= replicasOf(now)) return;
    await new Alarm(context).wait(SETTLE.everyMs);
  }
}

async function undo(
  context: Context,
  deployment: Deployment,
  node: string,
  made?: SurgeRecord,
): Promise<void> {
  const current = await context.read.get("Deployment", deployment.metadata);
  if (current?.metadata.uid !== deployment.metadata.uid) return;
  const undone = await update(context, "Deployment", current, (now) => {
    // Where another tool has stripped the record, what this run remembers stands in for it.
    const record = surgeOf(now) ?? (replicasOf(now) === made?.to ? made : undefined);
    return record?.node === node ? undoPatch(now, record) : undefined;
  });
  if (undone && undone !== current) await awaitScaleDown(context, undone);
}

/** Takes back the surge made for `node`, also after the step has stopped. Where it cannot, it says so. */
export async function undoSurge(
  context: Context,
  deployment: Deployment,
  node: string,
  made?: SurgeRecord,
): Promise<Finding[]> {
  try {
    await undo(context, deployment, node, made).catch((error: unknown) => {
      if (error instanceof Stopped) return undo(context.overtime(OVERTIME), deployment, node, made);
      throw error;
    });
    return [];
  } catch (error) {
    const message = `its extra replica could not be taken back: ${messageOf(error)}`;
    const remedy = `drain ${node} again, or run slipway abort`;
    return [finding("error", "SurgeLeft", refTo("Deployment", deployment), message, remedy)];
  }
}

export async function undoSurges(context: Context, surged: Deployment[]): Promise<Finding[]> {
  const undone = surged.map(async (deployment) => {
    const { record, warning } = readSurge(deployment);
    return record ? undoSurge(context, deployment, record.node) : (warning ?? []);
  });
  return (await Promise.all(undone)).flat();
}

/** Whether the drain that made a surge is certainly over. */
export async function isAbandoned(
  { read, clock }: Context,
  { node: name, expires }: SurgeRecord,
): Promise<boolean> {
  if (expires && Date.parse(expires) < clock.now()) return true;
  const node = await read.get("Node", { name });
  return !node || !isCordoned(node);
}
