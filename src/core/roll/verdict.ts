import { isError, type Finding } from "../findings/finding.ts";
import { isCordoned } from "../kube/cordon.ts";
import { kubeletVersionOf, nameOf, titleOf } from "../kube/objects.ts";
import { duration } from "../record/time.ts";
import { count, joined, listed } from "../text.ts";
import { titleOfRoll } from "./identity.ts";
import { troubleOf, type Action, type Failure, type HostReport, type Run } from "./machine.ts";
import { isOut, skippedNode } from "./node-record.ts";
import { brokenByRoll, downElsewhere } from "./outage.ts";
import type { RollRecord } from "./roll-record.ts";
import { leftToDo, namesIn, type NodeState, type OpenState, type RollState } from "./state.ts";

/** How a run has ended, judged from the cluster and not from what ran. */

export type Verdict = NonNullable<Run["outcome"]> & { findings: Finding[]; failures: Failure[] };

const LONGEST_ERROR = 500;

export function failureIn(node: Failure["node"], task: string, error: string, found?: Finding[]): Failure {
  const first = found?.find(isError);
  return { node, task, error, detail: first && `${first.code}: ${titleOf(first.object)}: ${first.message}` };
}

/** What is stored of a failure, and what hooks get. */
export function inFull({ task, error, detail }: Failure): { task: string; error: string } {
  return { task, error: (detail ? `${error}: ${detail}` : error).slice(0, LONGEST_ERROR) };
}

export function stopSentence(failures: Failure[], isRehearsal = false): string {
  const causes = failures.map((one) =>
    one.node ? `${one.node} failed at '${one.task}' (${one.error})` : one.error,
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

export function idleSentence(known: RollRecord | undefined, skipped: string[], target?: string): string {
  if (!known) return `nothing to do: no host needs it${target ? `: each is at ${target}, or left out` : ""}`;
  const how = skipped[0] ? `ended without ${listed(skipped)}, which it skipped` : "done every node";
  return `nothing to do: ${titleOfRoll(known)} has ${how}`;
}

/** What is amiss although no step has failed. */
function shortfallOf(state: OpenState, run: Run): string | undefined {
  const { blocked = [], firstWave = 0 } = state.roll;
  const isMissed = ({ name, phase, wave }: NodeState): boolean =>
    run.ahead.includes(name) || (!run.isRehearsal && phase !== "pending" && wave! > firstWave);
  const missed = namesIn(leftToDo(state).filter(isMissed));
  if (missed && !run.pause) return `the run ended before it had done ${missed}`;
  if (blocked.length > 0) return blockedSentence(blocked);
  return run.owesHook && !run.pause && !run.isRehearsal
    ? "the run ended before the hook after_control_plane"
    : undefined;
}

export function verdictOfRun(state: OpenState, run: Run): Verdict {
  const [all, left, title] = [[...state.nodes.values()], leftToDo(state), titleOfRoll(state.roll)];
  const [broken, error] = [brokenByRoll(state), shortfallOf(state, run)];
  const skipped = all.filter(({ phase }) => phase === "skipped");
  const findings = [
    ...broken,
    ...downElsewhere(state),
    ...skipped.map((one) => skippedNode(one.name, one.node)),
  ];
  const down = broken.map(({ object }) => failureIn(object.name, "finish", "it went down after its upgrade"));
  const failures =
    [run.failures, down, error ? [{ task: "finish", error }] : []].find((list) => list[0]) ?? [];
  const ended = (how: Verdict["state"], msg: string): Verdict => ({ state: how, msg, findings, failures });

  if (failures.length > 0) return ended("failed", stopSentence(failures, run.isRehearsal));
  const unless = run.doubts && ` unless ${run.doubts}`;
  if (run.isRehearsal)
    return ended("finished", `check mode: the roll would finish${unless}, and nothing was changed`);
  if (run.pause)
    return ended("paused", `${count(left.length, "node is", "nodes are")} still to do: ${run.pause.msg}`);
  if (left[0]) return ended("open", `this run's nodes are done; ${title} stays open for ${namesIn(left)}`);
  const cordoned = namesIn(
    all.filter((one) => one.wave && one.phase === "done" && one.node && isCordoned(one.node)),
  );
  const remarks = [
    skipped[0] && `skipped: ${namesIn(skipped)}`,
    cordoned && `still cordoned, and not by the roll: ${cordoned}`,
  ];
  return ended("finished", joined([`${title} has finished`, ...remarks]));
}

/** What the roll's record keeps of it. */
export function endOf({ state, msg, failures }: Verdict, { pause }: Run, at: string): Partial<RollRecord> {
  if (state === "finished") return { state, endedAt: at, pause: undefined };
  if (state !== "failed") return { stop: pause ?? { cause: "paused", at, msg } };
  const causes = failures.map((one) => ({ ...one, ...inFull(one) }));
  return { stop: { cause: "failed", at, msg: stopSentence(causes) } };
}

export function lastLine({ state: how, msg, failures }: Verdict, state: RollState, seconds: number): string {
  if (how !== "failed") return `${msg}: ${doneSentence(state)}, in ${duration(Math.round(seconds))}`;
  const out = state.all.filter(isOut).map(nameOf);
  const left = out[0] && `${listed(out, 20)} ${out.length === 1 ? "stays" : "stay"} cordoned`;
  const failed = failures.flatMap(({ node }) => node ?? []).slice(0, 20);
  const waysOn = [
    "To go on, fix the cause and run the same playbook again: it skips the nodes that are done",
    `To go on without a node, first run slipway skip ${failed.join(" ") || "NODE"}`,
    "To give up, run slipway abort",
  ];
  return [msg, ...waysOn, `So far: ${joined([doneSentence(state), left])}`].join(". ");
}

/** By node: its own failure, or else one that is the whole wave's. */
export function troubledBy(failures: Failure[], { turn, ahead, roll }: Run): Map<string, Failure> {
  const general = failures.find(({ node }) => node === undefined);
  const whole = (turn.wave[0] ? turn.wave : ahead.slice(0, 1)).filter((one) => !roll.blocked?.includes(one));
  const ofWave = general && general.task !== "finish" ? whole.map((name) => [name, general] as const) : [];
  return new Map([...ofWave, ...failures.flatMap((one) => (one.node ? [[one.node, one] as const] : []))]);
}

/** What a hook is told in slipway_outcome. */
export function hookOutcome(run: Run, host: HostReport, { step }: Action): object {
  const { state = "running", msg = "" } = run.outcome ?? {};
  const trouble = troubleOf(run, host);
  const common = { hook: step, roll: run.roll.id, name: run.roll.name ?? "", state, msg };
  return trouble ? { ...common, ...inFull(trouble), state: "failed" } : common;
}
