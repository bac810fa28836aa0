import { InputError } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { didYouMean } from "../../core/nearest.ts";
import { resources, titleOf } from "../../core/kube/objects.ts";
import { parseSelector } from "../../core/kube/selector.ts";
import { count } from "../../core/text.ts";
import { diagnoseWorkload, noEvidence } from "../../core/workloads/diagnosis.ts";
import { builtInKinds, type WorkloadState } from "../../core/workloads/state.ts";
import { isBack, neededBy, readyOf, type Target } from "../../core/workloads/target.ts";
import type { command } from "../../options/commands/wait-for-workloads.ts";
import type { ArgsOf } from "../../options/table.ts";
import { findNode } from "../shared/find-node.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Context, Progress } from "../../ports.ts";
import { readEvidence } from "./read-evidence.ts";
import type { Outcome, Step } from "../shared/step.ts";
import { OVERTIME_SECONDS, Waiter } from "../shared/waiter.ts";
import { waitForNode } from "./wait-for-node.ts";
import { WorkloadTracker, type Named, type Sweep } from "./workload-tracker.ts";

type Args = Partial<ArgsOf<typeof command.options>> & { timeout: number };
type Result = Outcome & { workloads: WorkloadState[] };

export const waitForWorkloads: Step<Args, { workloads: WorkloadState[] }> = async (context, args) => {
  if (args.node === undefined && (args.kubelet_version || args.fresh_heartbeat))
    throw new InputError(`${args.kubelet_version ? "kubelet_version" : "fresh_heartbeat"} needs node`);
  const named = (args.workloads ?? []).map(toNamed);
  const sweep = sweepOf(args);
  if (args.node === undefined) return waitForOwners(context, args.timeout, named, sweep);

  const began = context.clock.now();
  const left = (): number =>
    args.timeout && Math.max(0.1, Math.round(args.timeout - (context.clock.now() - began) / 1000));
  const { name } = (
    await findNode(context.within(args.timeout && args.timeout + OVERTIME_SECONDS), args.node)
  ).metadata;
  const goal = { name, version: args.kubelet_version, fresh: args.fresh_heartbeat ?? false };
  const findings = await waitForNode(context, goal, left());
  const ofNode = `${name} is ${findings.length > 0 ? "not back" : "ready"}`;
  if (context.signal.aborted || (!sweep && named.length === 0))
    return { msg: ofNode, findings, workloads: [], failed: context.signal.aborted || undefined };

  const result = await waitForOwners(context, left(), named, sweep);
  return { ...result, msg: `${ofNode}; ${result.msg}`, findings: [...findings, ...result.findings] };
};

function toNamed({
  apiVersion,
  kind,
  namespace,
  name,
  ready,
}: NonNullable<Args["workloads"]>[number]): Named {
  if (apiVersion) return { apiVersion, kind, namespace, name, ready };
  const builtIn = builtInKinds.find((known) => known.toLowerCase() === kind.toLowerCase());
  if (builtIn) return { apiVersion: resources[builtIn].apiVersion, kind: builtIn, namespace, name, ready };
  throw new InputError(
    `workloads: ${kind} is no built-in workload, so it needs apiVersion${didYouMean(kind, builtInKinds)}`,
  );
}

function sweepOf({ namespaces, selector, workloads, node }: Args): Sweep | undefined {
  if (!namespaces?.length && selector === undefined && (workloads || node !== undefined)) return undefined;
  return {
    namespaces: namespaces?.length ? [...new Set(namespaces)] : undefined,
    selector: parseSelector(selector ?? ""),
  };
}

async function waitForOwners(
  context: Context,
  seconds: number,
  named: Named[],
  sweep?: Sweep,
): Promise<Result> {
  const waiter = new Waiter(context, seconds);
  const tracker = new WorkloadTracker(waiter, named, sweep);
  await tracker.open();

  let unknown: Finding[] | undefined;
  let podsDisagree = false;
  const { look } = await waiter.until(async (fresh): Promise<Progress & { targets: Target[] }> => {
    let targets = await tracker.targets(fresh);
    unknown ??= [
      ...(await tracker.unknownAmong(targets)),
      ...(await emptyScopes(waiter.context, targets, sweep)),
    ];
    // Pods are many, so they are read only to check a claim that all is well.
    if (targets.every(isBack) && (fresh || podsDisagree)) {
      targets = await tracker.withPods(waiter.context, targets);
      podsDisagree = !targets.every(isBack);
    }
    const waiting = targets
      .filter((target) => !isBack(target))
      .map((target) => ({
        name: titleOf(target.state),
        reason: `${readyOf(target)} of ${neededBy(target)} ready`,
      }));
    return {
      headline: `Waiting for ${waiting.length} of ${count(targets.length, "workload")}`,
      waiting,
      targets,
    };
  });

  const optional = new OptionalReads();
  const { targets, causes } = await diagnose(waiter, tracker, look.targets, optional);
  const behind = targets.filter((target) => !isBack(target)).length;
  const all = count(targets.length, "workload");
  const unseen = [...tracker.findings, ...(unknown ?? [])];
  const findings = waiter.conclude({ kind: "Workload", name: "*" }, [
    ...causes,
    ...unseen,
    ...optional.findings,
  ]);
  const verdict =
    behind > 0
      ? `${behind} of ${all} ${behind === 1 ? "is" : "are"} not ready`
      : `${all} ${targets.length === 1 ? "is" : "are"} ready`;
  return {
    msg: behind === 0 && findings.length > 0 ? `${verdict}, as far as could be seen` : verdict,
    findings,
    failed: waiter.interrupted || undefined,
    workloads: targets.map((target) => ({ ...target.state, ready: readyOf(target) })),
  };
}

async function diagnose(
  waiter: Waiter,
  tracker: WorkloadTracker,
  seen: Target[],
  optional: OptionalReads,
): Promise<{ targets: Target[]; causes: Finding[] }> {
  if (seen.every(isBack)) return { targets: seen, causes: [] };
  let [targets, evidence] = [seen, noEvidence];
  await waiter.explain(async (context) => {
    targets = await tracker.withPods(context, seen);
    const behind = targets.filter((target) => !isBack(target));
    const namespaces = behind.map(({ state }) => state.namespace);
    evidence = await readEvidence(
      context,
      namespaces,
      behind.flatMap(({ pods }) => pods ?? []),
      optional,
    );
  });
  return { targets, causes: targets.flatMap((one) => (isBack(one) ? [] : diagnoseWorkload(one, evidence))) };
}

/** A misspelt namespace or selector has nothing to wait for, and must not pass for success. */
async function emptyScopes({ read }: Context, targets: Target[], sweep?: Sweep): Promise<Finding[]> {
  const used = new Set(targets.map(({ state }) => state.namespace));
  const empty = sweep?.namespaces?.filter((namespace) => !used.has(namespace)) ?? [];
  const all =
    empty.length > 0 ? await new OptionalReads().attempt("Namespace", "", () => read.list("Namespace")) : [];
  const names = all?.map(({ metadata }) => metadata.name);
  const missing = empty.find((namespace) => names && !names.includes(namespace));
  if (missing) throw new InputError(`namespace "${missing}" not found${didYouMean(missing, names ?? [])}`);
  if (targets.length > 0 || !sweep?.selector.matchExpressions) return [];
  const message = "no workload matches the selector, so nothing was waited for";
  return [finding("error", "NotChecked", { kind: "Workload", name: "*" }, message, "check the selector")];
}
