import { isError, type Finding } from "../findings/finding.ts";
import { isCordoned } from "../kube/cordon.ts";
import { kubeletVersionOf, titleOf } from "../kube/objects.ts";
import { count, listed } from "../text.ts";
import { titleOfRoll } from "./identity.ts";
import type { Failure, Run } from "./machine.ts";
import { skippedNode } from "./node-record.ts";
import { brokenByRoll, downElsewhere } from "./outage.ts";
import { leftToDo, type OpenState, type RollState } from "./state.ts";

/** How a run has ended, judged from the cluster and not from what ran. */

export type Verdict = NonNullable<Run["outcome"]> & { findings: Finding[]; failures: Failure[] };

const LONGEST_ERROR = 500;

export function failureIn(
  node: string | undefined,
  task: string,
  error: string,
  findings: Finding[] = [],
): Failure {
  const first = findings.find(isError);
  return { node, task, error, detail: first && `${first.code}: ${titleOf(first.object)}: ${first.message}` };
}

/** What is stored of a failure, and what hooks get. */
export function inFull({ task, error, detail }: Omit<Failure, "node">): { task: string; error: string } {
  return { task, error: (detail ? `${error}: ${detail}` : error).slice(0, LONGEST_ERROR) };
}

export function stopSentence(failures: Omit<Failure, "detail">[], isRehearsal = false): string {
  const causes = failures.map(({ node, task, error }) =>
    node ? `${node} failed at '${task}' (${error})` : error,
  );
  return `the roll ${isRehearsal ? "would stop" : "has stopped"}, as ${listed(causes)}`;
}

export function blockedSentence(blocked: string[]): string {
  return `${listed(blocked, 20)} ${blocked.length === 1 ? "is" : "are"} blocked, and passed over`;
}

/** "3 of 5 nodes done, at v1.34.3" */
export function doneSentence({ nodes }: RollState): string {
  const own = [...nodes.values()].filter(({ wave, passedOver }) => wave ?? passedOver);
  const done = own.filter(({ phase }) => phase === "done");
  const versions = new Set(done.flatMap(({ node }) => (node && kubeletVersionOf(node)) ?? []));
  const at = versions.size > 0 ? `, at ${listed([...versions].sort())}` : "";
  return `${done.length} of ${count(own.length, "node")} done${at}`;
}

export function verdictOfRun(state: OpenState, run: Run): Verdict {
  const { roll, nodes } = state;
  const skipped = [...nodes.values()].filter(({ phase }) => phase === "skipped");
  const broken = brokenByRoll(state);
  const findings = [
    ...broken,
    ...downElsewhere(state),
    ...skipped.map(({ name, node }) => skippedNode(name, node)),
  ];
  const failed = (failures: Failure[]): Verdict => ({
    state: "failed",
    msg: stopSentence(failures, run.isRehearsal),
    findings,
    failures,
  });
  const because = (error: string): Verdict => failed([{ task: "finish", error }]);
  const ended = (how: Verdict["state"], msg: string): Verdict => ({
    state: how,
    msg,
    findings,
    failures: [],
  });

  if (run.failures.length > 0) return failed(run.failures);
  if (broken.length > 0)
    return failed(
      broken.map(({ object }) => ({
        node: object.name,
        task: "finish",
        error: "it went down after its upgrade",
      })),
    );
  const left = leftToDo(state);
  const missed = left.filter(({ name }) => run.ahead.includes(name));
  const begun = left.filter(({ phase, wave }) => phase !== "pending" && wave! > (roll.firstWave ?? 0));
  const undone = [...new Set([...missed, ...(run.isRehearsal ? [] : begun)])].map(({ name }) => name);
  if (undone.length > 0 && !run.pause) return because(`the run ended before it had done ${listed(undone)}`);
  if (roll.blocked?.length) return because(blockedSentence(roll.blocked));
  if (run.isRehearsal)
    return ended(
      "finished",
      `check mode: the roll would finish${run.doubts.map((doubt) => ` unless ${doubt}`).join(", and")}, and nothing was changed`,
    );
  if (run.pause)
    return ended("paused", `${count(left.length, "node is", "nodes are")} still to do: ${run.pause.msg}`);
  if (run.owesHook) return because("the run ended before the hook after_control_plane");
  if (left.length > 0)
    return ended(
      "open",
      `this run's nodes are done; ${titleOfRoll(roll)} stays open for ${listed(left.map(({ name }) => name))}`,
    );
  const cordoned = [...nodes.values()].filter(
    ({ wave, phase, node }) => wave && phase === "done" && node && isCordoned(node),
  );
  const parts = [
    `${titleOfRoll(roll)} has finished`,
    skipped.length > 0 && `skipped: ${listed(skipped.map(({ name }) => name))}`,
    cordoned.length > 0 && `still cordoned, and not by the roll: ${listed(cordoned.map(({ name }) => name))}`,
  ];
  return ended("finished", parts.filter(Boolean).join("; "));
}
