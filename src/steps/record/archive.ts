import type { Finding } from "../../core/findings/finding.ts";
import type { Node, Objects } from "../../core/kube/objects.ts";
import { storyOf, summaryOf, withPlan } from "../../core/record/gather.ts";
import { reportOf, type RollReport } from "../../core/record/report.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { notKept, packStory, readinessIn, storeInSlot, storyIn } from "./slots.ts";

/** The report of the roll that the nodes' logs tell of, with what its slot adds. */
export function reportFrom(roll: RollRecord, nodes: Node[], slot?: Objects["ConfigMap"]): RollReport {
  const story = storyOf(roll, nodes, storyIn(slot));
  return reportOf(summaryOf(roll, story.nodes), story, readinessIn(slot));
}

export interface Archiving {
  namespace: string;
  roll: RollRecord;
  nodes: Node[];
  /** The findings of the plan with which a run begins. */
  planned?: Finding[];
}

/** Puts a roll, as it now stands, into the history. Where it cannot, that is one warning. */
export async function archiveRoll(
  context: Context,
  { namespace, roll, nodes, planned }: Archiving,
): Promise<{ findings: Finding[]; report: RollReport }> {
  try {
    const slot = await storeInSlot(context, { namespace, roll: summaryOf(roll) }, (own) => {
      const story = storyOf(roll, nodes, storyIn(own));
      return {
        summary: summaryOf(roll, story.nodes),
        story: packStory(planned ? withPlan(story, planned) : story),
      };
    });
    return { findings: [], report: reportFrom(roll, nodes, slot) };
  } catch (error) {
    return { findings: [notKept(namespace, error)], report: reportFrom(roll, nodes) };
  }
}
