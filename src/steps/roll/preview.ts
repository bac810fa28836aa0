import { Blocked } from "../../core/errors.ts";
import { isError } from "../../core/findings/finding.ts";
import type { Node } from "../../core/kube/objects.ts";
import { isOut, isVerifiedIn } from "../../core/roll/node-record.ts";
import { stepError, stopSentence, withoutFailed } from "../../core/roll/step-error.ts";
import { timeoutOf } from "../../options/drain-options.ts";
import type { Context } from "../../ports.ts";
import { drainNodes } from "../drain/drain-nodes.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import { waitForWorkloads } from "../workloads/wait-for-workloads.ts";
import { acceptedBy, drainOf, stops, type Answer, type RunArgs } from "./args.ts";
import { takeOut } from "./cordon.ts";
import { blockedSentence } from "./finish.ts";
import { getNode, nameOf } from "./members.ts";
import { workloadsOf } from "./settle.ts";

/**
 * The steps as check mode takes them. Begin has given the verdict; no roll is stored and nothing moves, so
 * these only show what each wave would do to the cluster as it is now.
 */

type Preview = (context: Context, args: RunArgs) => Promise<Answer>;

async function waveOf(context: Context, args: RunArgs): Promise<Record<"going" | "verified", Node[]>> {
  const names = withoutFailed(args.nodes, args.errors);
  const nodes = await Promise.all(names.map((name) => getNode(context.within(args.timeout), name)));
  return {
    going: nodes.filter((node) => !isVerifiedIn(args.run.id, node)),
    verified: nodes.filter((node) => isVerifiedIn(args.run.id, node)),
  };
}

const cordon: Preview = async (context, args) => {
  const { cordoned, ...taken } = await takeOut(
    context.within(args.timeout),
    (await waveOf(context, args)).going,
    args,
  );
  return { ...taken, wave: args.nodes };
};

const drain: Preview = async (context, args) => {
  const { going } = await waveOf(context, args);
  if (going.length === 0) return nothing(context, args);
  const options = drainOf(args);
  const { msg, failed, findings, pods, diff } = await drainNodes(
    context.within(timeoutOf(options)),
    going,
    options,
    { together: true },
  );
  const errors = failed ? going.map((node) => stepError(nameOf(node), "drain", msg, findings)) : [];
  return { msg, findings, pods, diff, errors };
};

/** A node that an earlier run verified is waiting for its workloads and the gates, which can be looked at. */
const settle: Preview = async (context, args) => {
  if (args.failures.length > 0) throw new Blocked(stopSentence([], args.failures, false), []);
  const { going, verified } = await waveOf(context, args);
  if (verified.length === 0 || going.some(isOut)) return nothing(context, args);
  const { gates, skip_gates, timeout } = args;
  const back = await waitForWorkloads(context, {
    workloads: workloadsOf(verified),
    timeout,
    fail_on: "error",
  });
  const open = await waitForGates(context, { gates, skip_gates, timeout });
  // A wait in check mode only warns, but here the real run would stop.
  const findings = [
    ...back.findings.map((one) =>
      one.severity === "warning" && !["Forbidden", "NotChecked"].includes(one.code)
        ? { ...one, severity: "error" as const }
        : one,
    ),
    ...open.findings,
  ];
  const msg = open.findings.some(isError) ? open.msg : back.msg;
  return { msg, findings, errors: stops({ findings }, args) ? [stepError(undefined, "settle", msg)] : [] };
};

const finish: Preview = async (context, args) => {
  if (args.errors.length > 0) return nothing(context, args);
  const { blocked = [] } = args.run;
  if (blocked.length > 0)
    return { msg: "", findings: [], errors: [stepError(undefined, "finish", blockedSentence(blocked))] };
  const unless = acceptedBy(args).length > 0 ? " unless it stops at an accepted finding" : "";
  return { msg: `check mode: the roll would finish${unless}, and nothing was changed`, findings: [] };
};

const nothing: Preview = async () => ({ msg: "", findings: [] });

export const previews = {
  prepared: nothing,
  cordon,
  drain,
  upgrade: nothing,
  verify: nothing,
  settle,
  finish,
};
