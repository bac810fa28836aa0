import { Blocked } from "../../core/errors.ts";
import { isError, type Finding } from "../../core/findings/finding.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import type { Node } from "../../core/kube/objects.ts";
import { isActive, workloadOf } from "../../core/kube/pods.ts";
import { leftToRun, passedOver, waveOf } from "../../core/roll/agenda.ts";
import { hostFindings } from "../../core/roll/hosts.ts";
import {
  isOut,
  isVerifiedIn,
  nodeRecordOf,
  phaseIn,
  recordPatch,
  takeOutPatch,
  unfinished,
} from "../../core/roll/node-record.ts";
import { brokenByRoll, downElsewhere, nodesOut, refusalOf } from "../../core/roll/outage.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { listed } from "../../core/text.ts";
import { podsOn, type Context } from "../../ports.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { podsToMove } from "../drain/left-behind.ts";
import { checkQuorum } from "../gates/check-quorum.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { updateNode } from "../shared/update.ts";
import { surveyWorkloads } from "../workloads/read-workloads.ts";
import { nodePodsBaseline } from "../workloads/wait-for-node.ts";
import { acceptedBy, hostOf, stops, type Answer, type RunArgs, type RunStep } from "./args.ts";
import { joined, membersAmong, nameOf, recordIn } from "./members.ts";
import { reasonToPause } from "./pause.ts";
import { steerEvictions, stopSteering } from "./steering.ts";
import { changeRoll } from "./store.ts";

const QUORUM_SECONDS = 60;

async function storeBaseline(context: Context, node: Node, args: RunArgs): Promise<Finding[]> {
  if (nodeRecordOf(node)?.baseline) return [];
  const optional = new OptionalReads();
  const pods = await context.read.list("Pod", podsOn(node.metadata.name));
  const going = podsToMove(pods, args.drain, context.clock.now()).filter(isActive);
  const { workloads, findings } = await surveyWorkloads(
    context,
    going.flatMap((pod) => workloadOf(pod) ?? []),
    optional,
  );
  const baseline = { workloads, nodePods: nodePodsBaseline(pods) };
  await updateNode(context, node, (now) => {
    const record = recordIn(now, args, "cordoned", "upgrading");
    return record.baseline ? undefined : recordPatch({ ...record, baseline });
  });
  return [...findings, ...optional.findings];
}

/** Cordons a whole wave, so that no pod moves from one of its nodes to another, and notes what is ready. */
export async function takeOut(
  context: Context,
  wave: Node[],
  args: RunArgs,
): Promise<Answer & { cordoned: Node[] }> {
  const taking = { roll: args.run.id, now: context.clock.now(), exclude: args.exclude_from_load_balancers };
  const cordoned = await Promise.all(
    wave.map(async (node) => {
      const after = await updateNode(context, node, (now) => takeOutPatch(now, taking));
      if (after !== node) await announce(context, after, "Cordoned", `taken out for the roll ${taking.roll}`);
      return after;
    }),
  );
  const findings = await Promise.all(cordoned.map((node) => storeBaseline(context, node, args)));
  return {
    msg: `${context.write.stores ? "cordoned" : "would cordon"} ${listed(wave.map(nameOf)) || "no node"}`,
    findings: findings.flat(),
    cordoned,
    diff: { before: wave.map(schedulingLine).join(""), after: cordoned.map(schedulingLine).join("") },
  };
}

/** Throws where an earlier wave of this run has not ended as the plan expected. */
function checkEarlierWaves(all: Node[], args: RunArgs, roll: RollRecord): void {
  const names = new Set(roll.waves.slice(roll.firstWave, waveOf(roll, args.nodes[0]) - 1).flat());
  const left = all.filter((node) => names.has(nameOf(node)) && phaseIn(roll.id, node) !== "done");
  const past = passedOver(roll);
  // A meta task among the user's can end a wave before its last steps.
  const abandoned = left.filter((node) => phaseIn(roll.id, node) && !past.has(nameOf(node)));
  if (abandoned.length > 0)
    throw new Blocked(
      "an earlier wave ended before its nodes were verified",
      abandoned.map((node) =>
        unfinished(node, "error", "check that your tasks and hooks do not end the host or the play"),
      ),
    );
  // The plan's version skew, and which node is the first, rest on it.
  const behind = left.filter((node) => isControlPlane(node) && past.has(nameOf(node)));
  if (roll.target && behind.length > 0)
    throw new Blocked(
      `the control-plane node ${listed(behind.map(nameOf))} was passed over, so the rest must be planned again`,
      [],
    );
}

/** Throws where the wave may not go now, and otherwise gives warnings. */
async function checkWave(
  outer: Context,
  wave: Node[],
  all: Node[],
  args: RunArgs,
  roll: RollRecord,
): Promise<Finding[]> {
  if (args.in_role) checkEarlierWaves(all, args, roll);
  const fresh = wave.filter((node) => !isOut(node));
  const broken = fresh.length > 0 ? brokenByRoll(all, roll) : [];
  if (broken.length > 0) throw new Blocked("a node that the roll has upgraded is down", broken);
  const byName = new Map(all.map((node) => [nameOf(node), node]));
  const refusal = refusalOf(wave, nodesOut(all, roll, acceptedBy(args)), roll, byName);
  if (refusal) throw new Blocked(refusal.msg, [...refusal.findings, ...downElsewhere(all, roll)]);

  const patience = Math.min(QUORUM_SECONDS, args.timeout || Infinity);
  const untouched = wave.filter((node) => nodeRecordOf(node)?.phase !== "upgrading").map(nameOf);
  const findings = await checkQuorum(outer.within(patience + QUORUM_SECONDS), all, untouched, patience);
  if (stops({ findings }, args)) throw new Blocked("etcd cannot spare this wave", findings);
  return [...findings, ...downElsewhere(all, roll)];
}

/** In a play of the user's own, the hosts of a later batch have had their checks only now. */
async function unneededAmong(
  context: Context,
  wave: Node[],
  args: RunArgs,
  roll: RollRecord,
): Promise<string[]> {
  const problems = (args.hosts ?? []).flatMap(hostFindings).filter(isError);
  if (problems.length > 0)
    throw new Blocked("a host of this wave is not ready, so none was cordoned", problems);
  const unneeded = wave
    .filter((node) => !phaseIn(roll.id, node) && !isOut(node) && hostOf(args, nameOf(node))?.needed === false)
    .map(nameOf);
  if (unneeded.length > 0)
    await changeRoll(context, args.namespace, roll.id, ({ waves }) => ({
      waves: waves.map((names) => names.filter((name) => !unneeded.includes(name))),
    }));
  return unneeded;
}

export const cordonWave: RunStep = async (outer, args, roll) => {
  const context = outer.within(args.timeout);
  const [all, members] = await Promise.all([
    context.read.list("Node"),
    membersAmong(context, args, roll, args.nodes),
  ]);
  if (members.gone.errors?.length) return members.gone;
  const unneeded = await unneededAmong(context, members.nodes, args, roll);
  const wave = members.nodes.filter((node) => !unneeded.includes(nameOf(node)));
  const names = wave.map(nameOf);
  const title = `wave ${waveOf(roll, args.nodes[0])} of ${roll.waves.length}`;
  if (wave.length === 0)
    return joined([members.gone, { msg: `${title} has no node left to do`, findings: [], wave: [] }]);

  const stop = await reasonToPause(context, args, roll, all, names[0]);
  if (stop && !args.in_role) throw new Blocked(stop.msg, []);
  if (stop) {
    await changeRoll(context, args.namespace, roll.id, () => ({ stop }));
    return { msg: `${title} does not start`, findings: [], wave: [], pausing: true };
  }

  const going = wave.filter((node) => !isVerifiedIn(roll.id, node));
  const warnings = await checkWave(outer, going, all, args, roll);
  const acting = outer.within(args.timeout);
  const { cordoned, ...taken } = await takeOut(acting, going, args);
  const nodes = all.map((node) => cordoned.find((one) => nameOf(one) === nameOf(node)) ?? node);
  const pending = leftToRun(roll, nodes).filter((name) => !names.includes(name) && !unneeded.includes(name));
  const steered = await (args.prefer_upgraded
    ? steerEvictions(acting, { nodes, wave: names, pending })
    : stopSteering(acting, nodes));
  return joined([
    members.gone,
    {
      ...taken,
      msg: `${title}: ${taken.msg}`,
      findings: [...warnings, ...taken.findings, ...steered],
      wave: names,
      passed: going.map(nameOf),
    },
  ]);
};
