import { conditionOf, type Objects, type Pod } from "../../core/kube/objects.ts";
import { isHealthy, isSurged, isTerminating, SURGE_KEY, workloadOf } from "../../core/kube/pods.ts";
import { summaryOf } from "../../core/record/gather.ts";
import { ReadinessLog } from "../../core/record/readiness.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import {
  builtInKinds,
  keyOf,
  stateOf,
  type BuiltIn,
  type BuiltInKind,
  type WorkloadState,
} from "../../core/workloads/state.ts";
import type { Context, LiveView } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import { unlessForbidden } from "../shared/optional.ts";
import { watchServices, type ServiceWatch } from "./observe-services.ts";
import { packReadiness, readinessIn } from "./packing.ts";
import { storeInSlot } from "./slots.ts";

/** A change is stored at once, but the larger the ConfigMap, the longer the rest after a write. */
const SHORTEST_REST_MS = 500;
const BYTES_A_MS = 30;
/** With no change, a write only says that the watch goes on. */
const HEARTBEAT_MS = 30_000;
const LAST_WRITE_SECONDS = 5;

export interface Observation {
  namespace: string;
  roll: RollRecord;
  /** Called when the ready counts are known, or are known not to be readable. */
  onWatching?: () => void;
}

/** How long a Deployment's status may lag behind the pod that takes a surged pod's place. */
const STATUS_LAG_MS = 2000;

/** Counts a Deployment's ready pods that a surge has taken out of its ReplicaSet: its status does not. */
async function watchSurged(
  context: Context,
  onDrop: (deployment: string) => void,
): Promise<(deployment: string) => number> {
  const serving = new Map<string, Pod>();
  const ending = new Set<string>();
  /** The pods that were evicted while they had a successor. */
  const relieved = new Set<string>();
  let view: LiveView<Pod> | undefined = undefined;

  /** One that went back to its ReplicaSet has no successor, so it counts no longer than it serves. */
  async function end(pod: Pod): Promise<void> {
    const { uid, name, namespace } = pod.metadata;
    const lag = context.within(STATUS_LAG_MS / 1000);
    const alarm = new Alarm(lag);
    const query = { namespace, fieldSelector: `metadata.name=${name}` };
    try {
      const own = relieved.has(uid) ? undefined : await lag.read.watch("Pod", query, alarm.ring);
      while (!own || [...own.items.values()].some(isHealthy)) await alarm.wait(STATUS_LAG_MS);
    } catch {
      // The lag is over.
    }
    lag.stop("the pod has gone");
    for (const known of [serving, ending, relieved]) known.delete(uid);
    if (context.signal.aborted) return;
    look();
    onDrop(keyOf(workloadOf(pod)!));
  }
  function look(): void {
    const pods = [...(view?.items.values() ?? [])].filter((pod) => isSurged(pod) && isHealthy(pod));
    for (const pod of pods) serving.set(pod.metadata.uid, pod);
    for (const [uid, pod] of serving) {
      if (ending.has(uid) || pods.some(({ metadata }) => metadata.uid === uid)) continue;
      ending.add(uid);
      void end(pod);
    }
  }
  view = await context.read.watch("Pod", { labelSelector: SURGE_KEY }, look, (pod) => {
    if (isTerminating(pod) || conditionOf(pod, "DisruptionTarget")) relieved.add(pod.metadata.uid);
    return pod;
  });
  look();
  return (deployment) => [...serving.values()].filter((pod) => keyOf(workloadOf(pod)!) === deployment).length;
}

/** Reads the controllers' own counts: a watch on every pod would be far heavier. */
async function watchWorkloads(context: Context, log: ReadinessLog, onChange: () => void): Promise<void> {
  const views = new Map<BuiltInKind, LiveView<BuiltIn>>();
  let served: ServiceWatch | undefined;
  let isWatching = false;
  const look = (): void => {
    if (!isWatching) return;
    const now = context.clock.now();
    log.forgetUnless((kind, uid) => (views.get(kind as BuiltInKind) ?? served!.services).items.has(uid), now);
    if ([...views.values(), ...(served?.views ?? [])].every(({ current }) => current)) log.resume(now);
    else log.suspend(now);
    onChange();
  };
  const latest = new Map<string, { uid: string; state: WorkloadState }>();
  function note(key: string): void {
    const { uid, state } = latest.get(key) ?? {};
    if (uid && state) log.note(uid, { ...state, ready: state.ready + surgedOf(key) }, context.clock.now());
  }
  const surgedOf = await watchSurged(context, (key) => {
    note(key);
    look();
  });
  const watch = async (kind: BuiltInKind): Promise<void> => {
    const query = kind === "ReplicaSet" ? { labelSelector: "!pod-template-hash" } : {};
    const view = await context.read.watch(kind, query, look, (object) => {
      const { name, uid, resourceVersion } = object.metadata;
      const state = stateOf(kind, object);
      latest.set(keyOf(state), { uid, state });
      note(keyOf(state));
      return { metadata: { name, uid, resourceVersion } };
    });
    views.set(kind, view);
  };
  await Promise.all([
    ...builtInKinds.map(watch),
    watchServices(context, log, look).then((watching) => (served = watching), unlessForbidden),
  ]);
  log.noteServices(served !== undefined);
  isWatching = true;
  look();
}

async function observe(context: Context, { namespace, roll, onWatching }: Observation): Promise<void> {
  const { clock } = context;
  const target = { namespace, roll: summaryOf({ roll, status: "running" }) };
  let slot: Objects["ConfigMap"] = await storeInSlot(context, target, () => ({}));
  const log = new ReadinessLog(readinessIn(slot));
  const store = async (within: Context): Promise<void> => {
    const content = { readiness: packReadiness(log.at(clock.now())) };
    slot = await storeInSlot(within, { ...target, known: slot }, () => content);
  };
  const [changes, rest] = [new Alarm(context), new Alarm(context)];
  await watchWorkloads(context, log, changes.ring);
  onWatching?.();
  try {
    for (let [stored, due] = [0, 0]; ; await changes.wait(due - clock.now())) {
      if (log.revision === stored && clock.now() < due) continue;
      [stored, due] = [log.revision, clock.now() + HEARTBEAT_MS];
      // The next write has all that this one had.
      await store(context).catch(() => undefined);
      const bytes = Object.values(slot.binaryData ?? {}).reduce((sum, text) => sum + text.length, 0);
      await rest.wait(Math.max(SHORTEST_REST_MS, bytes / BYTES_A_MS));
    }
  } finally {
    await store(context.overtime(LAST_WRITE_SECONDS));
  }
}

/**
 * Notes how low each workload's ready count goes until the context stops, and keeps that with the roll's
 * history. It never rejects: the record shows the time that was not observed.
 */
export async function observeRoll(context: Context, observation: Observation): Promise<void> {
  const observing = context.within(0);
  await observe(observing, observation).catch(() => undefined);
  observing.stop("the observer has ended");
  observation.onWatching?.();
}
