import { InputError } from "../../core/errors.ts";
import type { Timings } from "../../core/plan/wave-options.ts";
import { timingsOf } from "../../core/record/pace.ts";
import type { Story } from "../../core/record/story.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { unlessForbidden } from "../shared/optional.ts";
import { storyIn } from "./packing.ts";
import { readSlots, type Slot } from "./slots.ts";

const ROLLS_THAT_COUNT = 3;

async function readableSlots(context: Context, namespace: string): Promise<Slot[]> {
  return (await readSlots(context, namespace).catch(unlessForbidden)) ?? [];
}

/** A forecast can do without a damaged record, which `slipway report` explains. */
function wholeStoriesIn({ map }: Slot): Story[] {
  try {
    return [storyIn(map)].filter((story) => story !== undefined);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** How long things took in the latest rolls. Undefined where there is no history, or it may not be read. */
export async function readTimings(context: Context, namespace: string): Promise<Timings | undefined> {
  const slots = await readableSlots(context, namespace);
  const latest = slots.filter(({ summary }) => summary?.nodes_done).slice(0, ROLLS_THAT_COUNT);
  return timingsOf(
    latest.flatMap((slot) => wholeStoriesIn(slot).map((story) => ({ ...slot.summary, ...story }))),
  );
}

/** The nodes that earlier rolls of this name have done, under the same tags and with no target. */
export async function doneUnderName(
  context: Context,
  namespace: string,
  { name, tags }: RollRecord,
): Promise<Set<string>> {
  const slots = (await readableSlots(context, namespace)).filter(
    ({ summary }) => summary && summary.name === name && summary.tags === tags && !summary.target,
  );
  const nodes = slots.flatMap(({ map }) => storyIn(map)?.nodes ?? []);
  return new Set(nodes.filter(({ outcome }) => outcome === "done").map((node) => node.name));
}
