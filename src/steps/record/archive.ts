import type { Finding } from "../../core/findings/finding.ts";
import type { Objects } from "../../core/kube/objects.ts";
import { storyOf, summaryOf, withPlan, type Planned } from "../../core/record/gather.ts";
import { reportOf, type RollReport } from "../../core/record/report.ts";
import type { OpenState } from "../../core/roll/state.ts";
import type { Context } from "../../ports.ts";
import { packStory, readinessIn, storyIn } from "./packing.ts";
import { notKept, storeInSlot } from "./slots.ts";

/** The report of the roll that the nodes' logs tell of, with what its slot adds. */
export function reportFrom(state: OpenState, slot?: Objects["ConfigMap"]): RollReport {
  const story = storyOf(state, storyIn(slot));
  return reportOf(summaryOf(state, story.nodes), story, readinessIn(slot));
}

/**
 * Puts a roll, as it now stands, into the history. Where it cannot, that is one warning. `planned` is
 * from the plan with which a run begins.
 */
export async function archiveRoll(
  context: Context,
  namespace: string,
  state: OpenState,
  planned?: Planned,
): Promise<{ findings: Finding[]; report: RollReport }> {
  try {
    const slot = await storeInSlot(context, { namespace, roll: summaryOf(state) }, (own) => {
      const story = storyOf(state, storyIn(own));
      return {
        summary: summaryOf(state, story.nodes),
        story: packStory(planned ? withPlan(story, planned) : story),
      };
    });
    return { findings: [], report: reportFrom(state, slot) };
  } catch (error) {
    return { findings: [notKept(namespace, error)], report: reportFrom(state) };
  }
}
