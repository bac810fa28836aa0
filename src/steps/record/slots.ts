import { hasStatus, InputError, messageOf } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import type { Objects } from "../../core/kube/objects.ts";
import { writeRecord } from "../../core/kube/records.ts";
import type { RollSummary } from "../../core/record/story.ts";
import type { Context } from "../../ports.ts";
import { isStaleWrite } from "../shared/update.ts";
import { summaryIn } from "./packing.ts";

/** The names are fixed, so that RBAC can name them. */
const SLOT_NAMES = Array.from({ length: 12 }, (_, index) => `slipway-history-${index + 1}`);

const ATTEMPTS = 5;

type ConfigMap = Objects["ConfigMap"];

/** One of the ConfigMaps that each keep a roll. One with `damage` is neither read nor overwritten. */
export interface Slot {
  name: string;
  map?: ConfigMap;
  summary?: RollSummary;
  damage?: Finding;
}

/** Newest roll first, then the slots that hold none. */
export async function readSlots({ read }: Context, namespace: string): Promise<Slot[]> {
  const slots = await Promise.all(
    SLOT_NAMES.map(async (name): Promise<Slot> => {
      const map = await read.get("ConfigMap", { namespace, name });
      try {
        return { name, map, summary: map && summaryIn(map) };
      } catch (error) {
        return { name, map, damage: notKept(namespace, error, name) };
      }
    }),
  );
  return slots.sort((a, b) => (b.summary?.started_at ?? "").localeCompare(a.summary?.started_at ?? ""));
}

/** The roll's own slot; or else an empty one; or else the oldest roll's. */
function slotFor(slots: Slot[], id: string): Slot {
  const slot =
    slots.find(({ summary }) => summary?.id === id) ??
    slots.find(({ map }) => !map) ??
    slots.findLast(({ summary }) => summary);
  if (!slot) throw new InputError(slots[0]!.damage!.message);
  return slot;
}

export interface Content {
  /** Without it, the summary is written only where the slot is new to the roll. */
  summary?: RollSummary;
  story?: string;
  readiness?: string;
}

/**
 * Stores what `contentFor` gives in the roll's slot, and resolves with that slot's ConfigMap. `contentFor`
 * is shown what the slot holds of this roll. `known` spares the search for the slot, unless it is stale.
 */
export async function storeInSlot(
  context: Context,
  { namespace, roll, known }: { namespace: string; roll: RollSummary; known?: ConfigMap },
  contentFor: (own: ConfigMap | undefined) => Content,
): Promise<ConfigMap> {
  for (let attempt = 1; ; attempt++) {
    const { name, map, summary } =
      known && attempt === 1
        ? { name: known.metadata.name, map: known, summary: roll }
        : slotFor(await readSlots(context, namespace), roll.id);
    const own = summary?.id === roll.id ? map : undefined;
    const { summary: fresh = own ? undefined : roll, ...packed } = contentFor(own);
    const data = { ...own?.data, ...(fresh && { summary: writeRecord(fresh) }) };
    const isKept = Object.entries(packed).every(([key, value]) => own?.binaryData?.[key] === value);
    if (own && isKept && data.summary === own.data?.summary) return own;
    try {
      if (!map)
        return await context.write.create("ConfigMap", {
          metadata: { namespace, name },
          data,
          binaryData: packed,
        });
      const binaryData = own ? packed : { story: null, readiness: null, ...packed };
      return await context.write.patch("ConfigMap", map, { data, binaryData });
    } catch (error) {
      if (!isStaleWrite(error) || attempt === ATTEMPTS) throw error;
    }
  }
}

/** The one warning for a history that cannot be read or written. */
export function notKept(namespace: string, error: unknown, name = "slipway-history-*"): Finding {
  const object = { kind: "ConfigMap", namespace, name };
  if (!hasStatus(error, 403) || !/ cannot \w+ /.test(error.message))
    return finding(
      "warning",
      "NotChecked",
      object,
      `the history of rolls is not complete: ${messageOf(error)}`,
      "",
    );
  const message = "this account may not read and write these ConfigMaps, so no history of rolls is kept";
  return finding("warning", "Forbidden", object, message, "apply rbac/roll.yaml of this release");
}
