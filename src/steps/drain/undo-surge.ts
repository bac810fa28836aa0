import {
  isPod,
  readSurge,
  replicasOf,
  surgeOf,
  undoPatch,
  type SurgeCarrier,
  type SurgeRecord,
} from "../../core/drain/surge.ts";
import { messageOf, Stopped } from "../../core/errors.ts";
import { asWarning, finding, type Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import type { Deployment, Pod } from "../../core/kube/objects.ts";
import { isActive, SURGE_KEY } from "../../core/kube/pods.ts";
import { podsOn, type Context } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import { unlessForbidden } from "../shared/optional.ts";
import { update } from "../shared/update.ts";

const OVERTIME = 10;
const SETTLE = { everyMs: 50, times: 60 };
const marked = { labelSelector: SURGE_KEY };

export function findSurgedDeployments({ read }: Context): Promise<Deployment[]> {
  return read.list("Deployment", marked);
}

export async function findSurgedPods({ read }: Context): Promise<Pod[]> {
  return (await read.list("Pod", marked)).filter(isActive);
}

/** Every surge in the cluster. */
export async function findSurges(context: Context): Promise<SurgeCarrier[]> {
  return (await Promise.all([findSurgedDeployments(context), findSurgedPods(context)])).flat();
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

async function undo(context: Context, carrier: SurgeCarrier, node: string): Promise<void> {
  const kind = isPod(carrier) ? "Pod" : "Deployment";
  const current = await context.read.get(kind, carrier.metadata);
  if (current?.metadata.uid !== carrier.metadata.uid) return;
  const undone = await update(context, kind, current, (now) => {
    const record = isPod(now) && !isActive(now) ? undefined : surgeOf(now);
    return record?.node === node ? undoPatch(now, record) : undefined;
  });
  if (undone && undone !== current && !isPod(undone)) await awaitScaleDown(context, undone);
}

/** Takes back the surge made for `node`, also after the step has stopped. Where it cannot, it says so. */
export async function undoSurge(context: Context, carrier: SurgeCarrier, node: string): Promise<Finding[]> {
  try {
    await undo(context, carrier, node).catch((error: unknown) => {
      if (error instanceof Stopped) return undo(context.overtime(OVERTIME), carrier, node);
      throw error;
    });
    return [];
  } catch (error) {
    const deployment = {
      kind: "Deployment",
      namespace: carrier.metadata.namespace,
      name: readSurge(carrier).name,
    };
    const message = `its extra replica could not be taken back: ${messageOf(error)}`;
    return [finding("error", "SurgeLeft", deployment, message, `drain ${node} again, or run slipway abort`)];
  }
}

export async function undoSurges(context: Context, surged: SurgeCarrier[]): Promise<Finding[]> {
  const undone = surged.map(async (carrier) => {
    const { record, warning } = readSurge(carrier);
    return record ? undoSurge(context, carrier, record.node) : (warning ?? []);
  });
  return (await Promise.all(undone)).flat();
}

/** For a node that is uncordoned after its drain was killed. */
export async function undoSurgesOn(context: Context, node: string): Promise<Finding[]> {
  const pods = await context.read.list("Pod", { ...marked, ...podsOn(node) }).catch(unlessForbidden);
  return undoSurges(context, pods?.filter(isActive) ?? []);
}

/** Whether the drain that made a surge is certainly over. */
async function isAbandoned({ read, clock }: Context, { node: name, expires }: SurgeRecord): Promise<boolean> {
  if (expires && Date.parse(expires) < clock.now()) return true;
  const node = await read.get("Node", { name });
  return !node || !isCordoned(node);
}

/** Takes back the surges of drains that have died. These do not fail this drain. */
export async function undoAbandoned(context: Context, surged: SurgeCarrier[]): Promise<Finding[]> {
  const verdicts = await Promise.all(
    surged.map(surgeOf).map(async (record) => record && isAbandoned(context, record)),
  );
  const findings = await undoSurges(
    context,
    surged.filter((_, index) => verdicts[index]),
  );
  return findings.map(asWarning);
}
