import { InputError } from "../../core/errors.ts";
import type { Timings } from "../../core/plan/wave-options.ts";
import { timingsOf } from "../../core/record/pace.ts";
import type { Story } from "../../core/record/story.ts";
import type { Context } from "../../ports.ts";
import { unlessForbidden } from "../shared/optional.ts";
import { readSlots, storyIn, type Slot } from "./slots.ts";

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

export interface FinishedRoll {
  id: string;
  ended_at?: string;
  target?: string;
  /** The nodes that it did, with those of every other finished roll of that name. */
  nodes: string[];
}

/** The latest finished roll of this name that the history has. */
export async function finishedRoll(
  context: Context,
  namespace: string,
  name: string,
): Promise<FinishedRoll | undefined> {
  const slots = (await readableSlots(context, namespace)).filter(
    ({ summary }) => summary?.name === name && summary.state === "finished",
  );
  if (!slots[0]?.summary) return undefined;
  const { id, ended_at, target } = slots[0].summary;
  const done = slots
    .flatMap(({ map }) => storyIn(map)?.nodes ?? [])
    .filter(({ outcome }) => outcome === "done");
  return { id, ended_at, target, nodes: [...new Set(done.map((node) => node.name))] };
}
