import { randomBytes } from "node:crypto";
import { Blocked, InputError } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { isReady, type Node } from "../../core/kube/objects.ts";
import { countOf } from "../../core/plan/plan.ts";
import { isControlPlane } from "../../core/plan/simulate/waves.ts";
import { checkTarget, isDone, matchHosts, stillOut } from "../../core/roll/agenda.ts";
import { holdingOf, lockedBy } from "../../core/roll/lock.ts";
import { isOut, phaseIn } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { checkVariables } from "../../core/roll/variables.ts";
import { count } from "../../core/text.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Context } from "../../ports.ts";
import { brokenVolumes } from "../storage/recycle-check.ts";
import type { Outcome } from "../shared/step.ts";
import { planRoll, readCluster, type ClusterState } from "../plan/upgrade-plan.ts";
import { acceptedBy, drainOf, type RollArgs } from "./args.ts";
import { newHolder, RollLock } from "./lock.ts";
import { permissionsOfRoll } from "./needs.ts";
import { loadRoll, saveRoll } from "./store.ts";

interface HostNode {
  name: string;
  control_plane: boolean;
  first_control_plane: boolean;
  /** Only its workloads are still to be seen back. */
  verified: boolean;
}

export interface Begun {
  run?: { id: string; holder: string };
  waves: string[][];
  hosts: Record<string, HostNode>;
  stores: boolean;
  /** In seconds, for the role's own wait. */
  timeout: number;
}

const nameOf = ({ metadata }: Node): string => metadata.name;

/** The waves that are left, those that an earlier run was in the middle of first. */
function planRest(
  state: ClusterState,
  nodes: Node[],
  joined: RollRecord | undefined,
  args: RollArgs,
  now: number,
): { waves: string[][]; findings: Finding[]; most: number } {
  const pending = nodes.filter((node) => !isDone(node, joined?.id, args.target_version));
  const verified = pending.filter((node) => phaseIn(joined?.id, node) === "verified").map(nameOf);
  const inProgress = pending.filter(isOut).map(nameOf);
  const chosen = new Set(nodes);
  const outside = state.nodes.filter((node) => isOut(node) && !chosen.has(node));
  const most = countOf(args.max_unavailable, nodes.length);
  const room = most - outside.length;
  const plan = planRoll(state, {
    nodes: pending.map(nameOf).filter((name) => !verified.includes(name)),
    inProgress,
    maxUnavailable: Math.max(1, room),
    targetVersion: args.target_version,
    drain: drainOf(args),
    accept: acceptedBy(args),
    now,
  });

  // A verified node's workloads may need the rest of its wave back, so it settles with the last of that.
  const waves = plan.waves.map((wave) => [...wave]);
  const resumed = waves.findLast((wave) => wave.some((name) => inProgress.includes(name)));
  if (resumed) resumed.push(...verified);
  else if (verified.length > 0) waves.unshift(verified);
  const noRoom = room < 1 && pending.length > inProgress.length + verified.length;
  return {
    waves,
    most,
    findings: [...outside.map((node) => stillOut(node, noRoom ? "error" : "warning")), ...plan.findings],
  };
}

/** Plans what is left of the roll, and only if that is feasible takes the lock and stores it. */
export async function begin(context: Context, args: RollArgs): Promise<Outcome & Begun> {
  const { write, clock } = context;
  const { namespace, target_version: target } = args;
  if (!args.hosts?.length) throw new InputError("the step begin needs hosts");
  const unread = checkVariables(args.variables);
  const holder = newHolder();
  const lock = new RollLock(namespace, holder, args.lock_duration);

  const findings = [...unread, ...insistOn(context, await lacking(context, permissionsOfRoll(args)))];
  const lease = await lock.read(context);
  const holding = args.takeover ? undefined : holdingOf(lease, clock.now());
  const locked = lease && holding ? [lockedBy(lease, holding)] : [];
  if (locked.length > 0 && write.stores)
    throw new Blocked("this run has changed nothing, as the lock is held", locked);

  const [state, latest, broken] = await Promise.all([
    readCluster(context),
    loadRoll(context, namespace),
    brokenVolumes(context),
  ]);
  const joined = latest?.state === "running" ? latest : undefined;
  checkTarget(joined, target);
  const { matched, gone } = matchHosts(args.hosts, state.nodes, joined);
  const {
    waves,
    most,
    findings: obstacles,
  } = planRest(state, [...matched.values()], joined, args, clock.now());
  findings.push(...locked, ...accepting([...gone, ...obstacles], acceptedBy(args)));

  const idle = { findings, waves: [], hosts: {}, stores: write.stores, timeout: args.timeout };
  const blockers = findings.filter(isError).length;
  if (blockers > 0)
    return {
      ...idle,
      failed: true,
      msg: `the roll is not feasible, and nothing was changed: it has ${count(blockers, "blocker")}`,
    };
  if (waves.length === 0 && !joined)
    return { ...idle, msg: `nothing to do: every node is already at ${target}` };

  const present = new Set(state.nodes.map(nameOf));
  const planned = new Set(waves.flat());
  const earlier = (joined?.waves ?? []).map((wave) =>
    wave.filter((name) => present.has(name) && !planned.has(name)),
  );
  const record: RollRecord = {
    id: randomBytes(4).toString("hex"),
    state: "running",
    target,
    startedAt: new Date(clock.now()).toISOString(),
    brokenVolumes: broken,
    unreadyNodes: state.nodes.filter((node) => !isReady(node) && !isOut(node)).map(nameOf),
    ...joined,
    waves: [...earlier.filter((wave) => wave.length > 0), ...waves],
    maxUnavailable: most,
  };
  await lock.acquire(context, lease, args.takeover);
  await saveRoll(context, namespace, record).catch(async (error: unknown) => {
    await lock.release(context);
    throw error;
  });

  const hostOf = new Map([...matched].map(([host, node]) => [nameOf(node), host]));
  const controlPlane = new Set(state.nodes.filter(isControlPlane).map(nameOf));
  const first = record.waves.flat().find((name) => controlPlane.has(name));
  const hosts = [...matched]
    .filter(([, node]) => planned.has(nameOf(node)))
    .map(([host, node]): [string, HostNode] => {
      const name = nameOf(node);
      const verified = phaseIn(record.id, node) === "verified";
      return [
        host,
        { name, control_plane: controlPlane.has(name), first_control_plane: name === first, verified },
      ];
    });
  const skipped = matched.size - planned.size;
  const opening = joined ? `resuming the roll ${record.id}` : "the roll is feasible";
  return {
    ...idle,
    msg: `${opening}: ${count(planned.size, "node")} in ${count(waves.length, "wave")}${skipped > 0 ? `, and ${skipped} already done` : ""}`,
    run: { id: record.id, holder },
    waves: waves.map((wave) => wave.map((name) => hostOf.get(name) ?? name)),
    hosts: Object.fromEntries(hosts),
  };
}
