import { hasStatus } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import type { Deployment } from "../../core/kube/objects.ts";
import { isTerminating, type WorkloadRef } from "../../core/kube/pods.ts";
import { groupBy } from "../../core/text.ts";
import {
  builtInKindOf,
  keyOf,
  refOf,
  stateOf,
  type BuiltIn,
  type BuiltInKind,
  type WorkloadState,
} from "../../core/workloads/state.ts";
import type { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";
import { ScaleReader } from "./read-scalable.ts";

const MOST_REQUESTS = 4;
const LOSS = "their readiness is not known";

export interface Survey {
  workloads: WorkloadState[];
  /** True only for a built-in owner that the server said is not there; never for one that it would not show. */
  isDeleted(ref: WorkloadRef): boolean;
  /** How many of its pods have been ready for minReadySeconds. */
  availableOf(ref: WorkloadRef): number | undefined;
  /** Warnings for custom kinds that may not be read. Those for built-in kinds are in the OptionalReads. */
  findings: Finding[];
}

/** The owners that say how many pods they want. Deleted ones and forbidden kinds are left out. */
export async function readWorkloads(
  context: Context,
  refs: WorkloadRef[],
  optional: OptionalReads,
): Promise<WorkloadState[]> {
  return (await surveyWorkloads(context, refs, optional, new ScaleReader(true))).workloads;
}

/** The owners to wait for, also those without a scale subresource. Tells the deleted from the unreadable. */
export async function surveyWorkloads(
  context: Context,
  refs: WorkloadRef[],
  optional: OptionalReads,
  scales = new ScaleReader(),
): Promise<Survey> {
  const wanted = new Map(refs.map((ref) => [keyOf(ref), ref]));
  const byKind = groupBy(wanted.values(), builtInKindOf);
  const custom = byKind.get(undefined) ?? [];
  byKind.delete(undefined);

  const states = new Map<string, WorkloadState>();
  const available = new Map<string, number>();
  const deleted = new Set<string>();
  const forbidden = new Map<string, Finding>();

  async function readBuiltIn([kind, batch]: Batch): Promise<void> {
    const objects = await optional.attempt(kind, LOSS, () => readBatch(context, kind, batch));
    if (!objects) return;
    for (const ref of batch) deleted.add(keyOf(ref));
    for (const object of objects) {
      const key = keyOf(refOf(kind, object));
      deleted.delete(key);
      if (kind !== "DaemonSet") available.set(key, (object as Deployment).status?.availableReplicas ?? 0);
      if (!isTerminating(object)) states.set(key, stateOf(kind, object));
    }
  }

  async function readCustom(ref: WorkloadRef): Promise<void> {
    try {
      const scalable = await scales.read(context, ref);
      if (scalable) states.set(keyOf(ref), scalable.state);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      forbidden.set(ref.kind, scaleForbidden(ref));
    }
  }

  const batches = inFewRequests([...byKind] as Batch[]);
  await Promise.all([...batches.map(readBuiltIn), ...custom.map(readCustom)]);
  return {
    workloads: [...wanted.keys()].flatMap((key) => states.get(key) ?? []),
    isDeleted: (ref) => deleted.has(keyOf(ref)),
    availableOf: (ref) => available.get(keyOf(ref)) ?? states.get(keyOf(ref))?.ready,
    findings: [...forbidden.values()],
  };
}

export function scaleForbidden({ apiVersion, kind }: WorkloadRef): Finding {
  const message = `this account may not read the scale of ${kind} objects (${apiVersion}), so ${LOSS}`;
  return finding("warning", "Forbidden", { kind, name: "*" }, message, "grant get on that scale subresource");
}

/** What one request reads. */
type Batch = [BuiltInKind, [WorkloadRef, ...WorkloadRef[]]];

/** One request a kind, and what is left of the allowance goes on narrower ones. */
function inFewRequests(kinds: Batch[]): Batch[] {
  let spare = MOST_REQUESTS - kinds.length;
  return kinds
    .toSorted(([, a], [, b]) => a.length - b.length)
    .flatMap(([kind, refs]) => {
      const splits = [groupBy(refs, keyOf), groupBy(refs, (ref) => ref.namespace)];
      const parts = [...(splits.find(({ size }) => size - 1 <= spare)?.values() ?? [refs])];
      spare -= parts.length - 1;
      return parts.map((part): Batch => [kind, part]);
    });
}

async function readBatch({ read }: Context, kind: BuiltInKind, refs: Batch[1]): Promise<BuiltIn[]> {
  const [{ namespace, name }] = refs;
  if (refs.length === 1) return [await read.get(kind, { namespace, name })].flatMap((found) => found ?? []);
  const keys = new Set(refs.map(keyOf));
  const query = refs.every((ref) => ref.namespace === namespace) ? { namespace } : {};
  return read.list(kind, query, (object) => (keys.has(keyOf(refOf(kind, object))) ? object : undefined));
}
