import { Blocked } from "../../core/errors.ts";
import { isAccepted, isError, type Finding } from "../../core/findings/finding.ts";
import { nodeGone } from "../../core/kube/cordon.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { expectedSeconds, withWaveNext } from "../../core/roll/agenda.ts";
import { hostFindings } from "../../core/roll/hosts.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import type { Run } from "../../core/roll/machine.ts";
import { isOut, nodeRecordOf, unfinished } from "../../core/roll/node-record.ts";
import {
  aheadOfControlPlane,
  brokenByRoll,
  downElsewhere,
  nodesOut,
  refusalOf,
} from "../../core/roll/outage.ts";
import type { RollRecord, Stop } from "../../core/roll/roll-record.ts";
import { isUpgradedBy, phaseOf, type OpenState } from "../../core/roll/state.ts";
import { failureIn } from "../../core/roll/verdict.ts";
import type { Window } from "../../core/roll/window.ts";
import { listed } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { checkQuorum } from "../gates/check-quorum.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import { goneError } from "../shared/update.ts";
import { leavingTime } from "./balancers.ts";
import { etcdFindings } from "./hosts.ts";
import {
  acceptedBy,
  hostOf,
  NOTHING,
  onEach,
  stops,
  type RoleArgs,
  type RollStep,
  type Scene,
} from "./scene.ts";
import { steerEvictions, stopSteering } from "./steering.ts";
import { adding, changeRoll, readStateOf, rollElsewhere, timeOf } from "./store.ts";
import { waveTitle } from "./words.ts";

/** Whether a wave, or the hook after_control_plane, may begin. */

const QUORUM_SECONDS = 60;

export async function windowOf({ window }: RoleArgs): Promise<Window | undefined> {
  return window && (await import("../../core/roll/window.ts")).parseWindow(window);
}

export function pauseOf(context: Context, roll: RollRecord): Stop | undefined {
  const msg = `${titleOfRoll(roll)} was paused by ${roll.pause?.by} at ${roll.pause?.at}. To go on, run slipway resume, and then the same playbook again`;
  return roll.pause && { cause: "paused", at: timeOf(context), msg };
}

/** Why the wave of the node `first` is not to start now: the roll is paused, or the window does not allow it. */
export async function reasonToPause(
  context: Context,
  args: RoleArgs,
  state: OpenState,
  first: string,
): Promise<Stop | undefined> {
  const [pause, window] = [pauseOf(context, state.roll), await windowOf(args)];
  if (pause || !window) return pause;
  const { mayStart } = await import("../../core/roll/window.ts");
  const verdict = mayStart(window, context.clock.now(), expectedSeconds(state, first));
  if (verdict.open) return undefined;
  if (verdict.cause === "too_long") throw new Blocked(`${verdict.reason}: widen slipway_window`, []);
  return {
    cause: "window",
    at: timeOf(context),
    msg: `${verdict.reason}. To go on, run the same playbook again then`,
  };
}

/** Throws where an earlier turn of this run has not ended as the plan expected. */
function checkEarlierTurns({ nodes, roll }: OpenState, run: Run): void {
  const waiting = new Set([...run.ahead, ...run.turn.wave]);
  const earlier = [...nodes.values()].filter(
    ({ name, wave = 0, phase }) => wave > (roll.firstWave ?? 0) && !waiting.has(name) && phase !== "done",
  );
  // A meta task among the user's can end a turn before its last steps.
  const abandoned = earlier.flatMap(({ node, phase, passedOver }) =>
    node && phase !== "pending" && !passedOver ? [node] : [],
  );
  if (abandoned.length > 0)
    throw new Blocked(
      "an earlier wave ended before its nodes were verified",
      abandoned.map((node) =>
        unfinished(node, "error", "check that your tasks and hooks do not end the host or the play"),
      ),
    );
  // The plan's version skew, and which node is the first, rest on it.
  const behind = earlier.filter(({ name, passedOver }) => passedOver && run.controlPlane.includes(name));
  if (roll.target && behind.length > 0)
    throw new Blocked(
      `the control-plane node ${listed(behind.map(({ name }) => name))} was passed over, so the rest must be planned again`,
      [],
    );
}

/** Throws where the wave may not go now, and otherwise gives warnings. */
async function checkWave(
  outer: Context,
  { args, run }: Scene,
  state: OpenState,
  wave: Node[],
): Promise<Finding[]> {
  const { all, roll } = state;
  checkEarlierTurns(state, run);
  const broken = wave.every(isOut) ? [] : brokenByRoll(state);
  if (broken.length > 0) throw new Blocked("a node that the roll has upgraded is down", broken);
  const refusal = refusalOf(
    wave,
    nodesOut(state, acceptedBy(args)),
    roll,
    new Map(all.map((node) => [nameOf(node), node])),
  );
  if (refusal) throw new Blocked(refusal.msg, [...refusal.findings, ...downElsewhere(state)]);

  const patience = Math.min(QUORUM_SECONDS, args.timeout || Infinity);
  const untouched = wave.filter((node) => nodeRecordOf(node)?.phase !== "upgrading");
  const later = all.filter(
    (node) => run.controlPlane.includes(nameOf(node)) && run.ahead.includes(nameOf(node)),
  );
  const findings = [
    ...aheadOfControlPlane(wave, later, roll),
    ...(await checkQuorum(outer.within(patience + QUORUM_SECONDS), all, untouched.map(nameOf), patience)),
    ...untouched.flatMap((node) => etcdFindings(hostOf(args, node), node, all)),
  ];
  if (stops({ findings }, args)) throw new Blocked("the control plane cannot spare this wave", findings);
  return [...findings, ...downElsewhere(state)];
}

export const admit: RollStep = async (outer, scene, nodes) => {
  const { args, run } = scene;
  const context = outer.within(args.timeout);
  const problems = nodes.flatMap((node) => hostFindings(hostOf(args, node)!)).filter(isError);
  if (problems.length > 0)
    throw new Blocked("a host of this wave is not ready, so none was cordoned", problems);
  const wave = nodes.map(nameOf);
  const waves = withWaveNext(scene.state.roll.waves, wave, run.ahead);
  if (waves !== scene.state.roll.waves)
    await changeRoll(context, args.namespace, run.roll, () => ({ waves }));
  const state = await readStateOf(context, scene.state.roll);
  const pause = await reasonToPause(context, args, state, wave[0]!);
  if (pause) return { msg: `${waveTitle(scene)} does not start`, findings: [], pause };
  const other = await rollElsewhere(context, state.all.filter(isOut), args.namespace);
  if (other) throw new Blocked("another roll has begun meanwhile", [other]);

  const going = nodes.filter(
    (node) => !isUpgradedBy(state.roll, node) || phaseOf(node, state.roll) === "pending",
  );
  const warnings = await checkWave(outer, scene, state, going);
  const acting = outer.within(args.timeout);
  const pending = run.ahead.filter((name) => !state.nodes.get(name)?.passedOver);
  const steered = await (args.prefer_upgraded
    ? steerEvictions(acting, { nodes: state.all, wave, pending })
    : stopSteering(acting, state.all));
  return {
    msg: "",
    findings: [...warnings, ...steered],
    turn: { leavesAt: leavingTime(scene, state.all, wave) },
  };
};

/** In a play of the user's own, the hosts of a later batch can say only now that they need nothing. */
export const leaveOut: RollStep = async (context, { args, run }, nodes) => {
  const isKept = (name: string): boolean => !nodes.some((node) => nameOf(node) === name);
  await changeRoll(context.within(args.timeout), args.namespace, run.roll, ({ waves }) => ({
    waves: waves.map((names) => names.filter(isKept)),
  }));
  return { ...NOTHING, turn: { wave: run.turn.wave.filter(isKept) } };
};

/** A node that has left the cluster fails the run, unless that is accepted. */
export const noteGone: RollStep = async (context, { args, run }, _, action) => {
  const findings = action.nodes.map(({ name }) => nodeGone(name));
  const isAdmitted = (one: Finding): boolean => isAccepted(one, acceptedBy(args));
  const admitted = findings.filter(isAdmitted).map(({ object }) => object.name);
  await changeRoll(context.within(args.timeout), args.namespace, run.roll, adding("gone", admitted));
  const failures = findings
    .filter((one) => !isAdmitted(one))
    .map((one) => failureIn(one.object.name, "find the node", "it has gone", [one]));
  return { msg: "", findings, failures };
};

/** No step was left for these nodes, and yet they are not done. */
export const noteUnfinished: RollStep = (_, __, nodes) =>
  onEach(nodes, "settle", async (node) => {
    throw goneError(
      nameOf(node),
      "it has lost its place in the roll: it has registered anew, or someone has put it back",
    );
  });

export const admitHook: RollStep = async (outer, scene) => {
  const context = outer.within(scene.args.timeout);
  const state = await readStateOf(context, scene.state.roll);
  checkEarlierTurns(state, scene.run);
  const left = scene.run.controlPlane.filter(
    (name) =>
      !["done", "skipped"].includes(state.nodes.get(name)?.phase ?? "done") && state.nodes.get(name)?.wave,
  );
  const blocked = state.all.filter(
    (node) => isControlPlane(node) && state.roll.blocked?.includes(nameOf(node)),
  );
  const undone = [...new Set([...left, ...blocked.map(nameOf)])];
  if (undone.length > 0)
    throw new Blocked(`the hook after_control_plane must wait for ${listed(undone)}`, []);
  return { ...NOTHING, pause: pauseOf(context, state.roll) };
};

/** What the hook changed on all hosts must not have closed a gate. */
export const closeHook: RollStep = async (outer, { args, run }) => {
  const { gates, skip_gates, timeout } = args;
  const open = await waitForGates(outer, { gates, skip_gates, timeout });
  if (stops(open, args)) return { msg: open.msg, findings: open.findings, failed: true };
  await changeRoll(outer.within(timeout), args.namespace, run.roll, adding("past", ["after_control_plane"]));
  return { msg: "the hook after_control_plane has run", findings: open.findings, owesHook: false };
};
