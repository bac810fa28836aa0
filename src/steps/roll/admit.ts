import { Blocked } from "../../core/errors.ts";
import { isError } from "../../core/findings/finding.ts";
import { goneError, nodeGone } from "../../core/kube/cordon.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { withWaveNext } from "../../core/roll/agenda.ts";
import { hostFindings } from "../../core/roll/hosts.ts";
import type { Run } from "../../core/roll/machine.ts";
import { isOut, nodeRecordOf, unfinished } from "../../core/roll/node-record.ts";
import {
  aheadOfControlPlane,
  brokenByRoll,
  downElsewhere,
  nodesOut,
  refusalOf,
} from "../../core/roll/outage.ts";
import { isUpgradedBy, namesIn, phaseOf, type NodeState, type OpenState } from "../../core/roll/state.ts";
import { checkQuorum } from "../gates/check-quorum.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import { leavingTime } from "./balancers.ts";
import { etcdFindings } from "./hosts.ts";
import { pauseOf, reasonToPause } from "./pause.ts";
import { Scene, type RollStep } from "./scene.ts";
import { steerEvictions } from "./steering.ts";
import { adding, rollElsewhere } from "./store.ts";

/** Whether a wave, or the hook after_control_plane, may begin. */

const QUORUM_SECONDS = 60;

/** Throws where an earlier turn of this run has not ended as the plan expected. */
function checkEarlierTurns({ nodes, roll }: OpenState, run: Run): void {
  const waiting = new Set([...run.ahead, ...run.turn.wave]);
  const earlier = [...nodes.values()].filter(
    ({ name, wave = 0, phase }) => wave > (roll.firstWave ?? 0) && !waiting.has(name) && phase !== "done",
  );
  // A meta task among the user's can end a turn before its last steps.
  const remedy = "check that your tasks and hooks do not end the host or the play";
  const abandoned = earlier.flatMap(({ node, phase, passedOver }) =>
    node && phase !== "pending" && !passedOver ? [unfinished(node, "error", remedy)] : [],
  );
  if (abandoned.length > 0)
    throw new Blocked("an earlier wave ended before its nodes were verified", abandoned);
  // The plan's version skew, and which node is the first, rest on it.
  const behind = namesIn(earlier.filter((one) => one.passedOver && run.controlPlane.includes(one.name)));
  if (roll.target && behind)
    throw new Blocked(`the control-plane node ${behind} was passed over, so the rest must be planned again`);
}

/** Throws where the wave may not go now. */
async function checkWave(scene: Scene, state: OpenState, wave: Node[]): Promise<void> {
  const [{ args, run }, { all }] = [scene, state];
  const other = await rollElsewhere(scene.context, all.filter(isOut), args.namespace);
  if (other) throw new Blocked("another roll has begun meanwhile", [other]);
  checkEarlierTurns(state, run);
  const broken = wave.every(isOut) ? [] : brokenByRoll(state);
  if (broken.length > 0) throw new Blocked("a node that the roll has upgraded is down", broken);
  scene.findings.push(...downElsewhere(state));
  const refusal = refusalOf(wave, nodesOut(state, args.accept), state);
  if (refusal) throw refusal;

  const patience = Math.min(QUORUM_SECONDS, args.timeout || Infinity);
  const untouched = wave.filter((node) => nodeRecordOf(node)?.phase !== "upgrading");
  const later = run.controlPlane.filter((name) => run.ahead.includes(name));
  const waiting = scene.outer.within(patience + QUORUM_SECONDS);
  const findings = [
    ...aheadOfControlPlane(state, wave, later),
    ...(await checkQuorum(waiting, all, untouched.map(nameOf), patience)),
    ...untouched.flatMap((node) => etcdFindings(scene.hostOf(node), node, all)),
  ];
  scene.insist({ msg: "the control plane cannot spare this wave", findings });
}

export const admit: RollStep = async (scene, nodes) => {
  const { args, run } = scene;
  const problems = nodes.flatMap((node) => hostFindings(scene.hostOf(node)!)).filter(isError);
  if (problems.length > 0)
    throw new Blocked("a host of this wave is not ready, so none was cordoned", problems);
  const wave = nodes.map(nameOf);
  const waves = withWaveNext(run.roll.waves, wave, run.ahead);
  if (waves !== run.roll.waves) await scene.changeRoll(() => ({ waves }));
  const state = await scene.whole();
  const pause = await reasonToPause(scene.outer, args, state, wave[0]!);
  if (pause) {
    scene.said.push(`${scene.title} does not start`);
    return { pause };
  }

  const going = nodes.filter((one) => !isUpgradedBy(run.roll, one) || phaseOf(one, run.roll) === "pending");
  await checkWave(scene, state, going);
  const pending = run.ahead.filter((name) => args.prefer_upgraded && !state.nodes.get(name)?.passedOver);
  scene.findings.push(...(await steerEvictions(scene.context, { nodes: state.all, wave, pending })));
  return { turn: { leavesAt: leavingTime(scene, state.all, wave) } };
};

/** In a play of the user's own, the hosts of a later batch can say only now that they need nothing. */
export const leaveOut: RollStep = async (scene, nodes) => {
  const isKept = (name: string): boolean => !nodes.some((node) => nameOf(node) === name);
  await scene.changeRoll(({ waves }) => ({ waves: waves.map((names) => names.filter(isKept)) }));
  return { turn: { wave: scene.run.turn.wave.filter(isKept) } };
};

/** A node that has left the cluster fails the run, unless that is accepted. */
export const noteGone: RollStep = async (scene, _, { nodes }) => {
  for (const { name } of nodes) {
    const gone = { msg: "it has gone", findings: [nodeGone(name)] };
    if (scene.stops(gone)) scene.fail(name, "find the node", gone);
    else await scene.changeRoll(adding("gone", [name])).then(() => scene.insist(gone));
  }
};

/** No step was left for these nodes, and yet they are not done. */
export const noteUnfinished: RollStep = (scene, nodes) => {
  const how = "it has lost its place in the roll: it has registered anew, or someone has put it back";
  return scene.onEach(nodes, "settle", (node) => Promise.reject(goneError(nameOf(node), how)));
};

export const admitHook: RollStep = async (scene) => {
  const state = await scene.whole();
  checkEarlierTurns(state, scene.run);
  const isOwed = ({ name, node, phase, wave }: NodeState): boolean =>
    state.roll.blocked?.includes(name)
      ? Boolean(node && isControlPlane(node))
      : Boolean(wave) && scene.run.controlPlane.includes(name) && phase !== "done" && phase !== "skipped";
  const undone = namesIn([...state.nodes.values()].filter(isOwed));
  if (undone) throw new Blocked(`the hook after_control_plane must wait for ${undone}`);
  return { pause: pauseOf(scene.outer, state.roll) };
};

/** What the hook changed on all hosts must not have closed a gate. */
export const closeHook: RollStep = async (scene) => {
  scene.insist(await waitForGates(scene.outer, { ...scene.args, soak: 0 }));
  await scene.changeRoll(adding("past", ["after_control_plane"]));
  scene.said.push("the hook after_control_plane has run");
  return { owesHook: false };
};
