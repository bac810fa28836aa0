import { isCordoned } from "../../core/kube/cordon.ts";
import type { DrainPolicy } from "../../core/drain/policy.ts";
import { readSurge, type SurgeCarrier } from "../../core/drain/surge.ts";
import { InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import type { Budget, Node, Pod } from "../../core/kube/objects.ts";
import { filterPod, type Filtered } from "../../core/drain/pod-rules.ts";
import { isActive, isDaemon, isSurged, workloadOf, type WorkloadRef } from "../../core/kube/pods.ts";
import { parseSelector } from "../../core/kube/selector.ts";
import { keyOf, type WorkloadState } from "../../core/workloads/state.ts";
import { podPolicyOf, type DrainOptions } from "../../options/drain-options.ts";
import { Alarm } from "../shared/alarm.ts";
import { lackingOnNodes } from "./cordon.ts";
import { Costs } from "./costs.ts";
import { HeldPods } from "./held-pods.ts";
import { OptionalReads } from "../shared/optional.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import { podsOn, type Context, type LiveView, type Permission } from "../../ports.ts";
import { surveyWorkloads } from "../workloads/read-workloads.ts";
import type { Scene } from "./read-facts.ts";
import { findSurgedDeployments, findSurgedPods } from "./undo-surge.ts";

export type DrainArgs = DrainOptions & { accept?: string[] };

export interface Target {
  node: Node;
  pods: LiveView<Pod>;
  alarm: Alarm;
}

/** What a drain knows before its first write, and goes on watching. */
export interface Survey {
  args: DrainArgs;
  policy: DrainPolicy;
  /** A wave of a roll in check mode. */
  isRehearsal: boolean;
  targets: Target[];
  budgets: LiveView<Budget> | undefined;
  /** Rings the alarm of every target. */
  ring: () => void;
  optional: OptionalReads;
  isOrphan: (pod: Pod) => boolean;
  /** Also refuses a pod for a loss that no waiting avoids. */
  filter: (pod: Pod) => Filtered;
  held: HeldPods;
  costs: Costs;
  /** The owners of the pods that go, as they were. */
  workloads: WorkloadState[];
  availableOf: (ref: WorkloadRef) => number | undefined;
  /** Surges from before. */
  surged: SurgeCarrier[];
  findings: Finding[];
}

export function policyOf(args: DrainArgs): DrainPolicy {
  const order = args.evict_order?.length ? args.evict_order : undefined;
  if (order?.includes("priority") && order.length > 1)
    throw new InputError('evict_order is either "priority" or a list of label selectors, not both');
  return {
    ...podPolicyOf(args),
    order: order?.[0] === "priority" ? "priority" : order?.map(parseSelector),
  };
}

export function removalPermission({ disableEviction }: DrainPolicy): Permission {
  return disableEviction
    ? { verb: "delete", kind: "Pod" }
    : { verb: "create", kind: "Pod", subresource: "eviction" };
}

/** One question covers an account with cluster-wide rights. Any other is asked namespace by namespace. */
async function lackingFor(context: Context, permission: Permission, pods: Pod[]): Promise<Permission[]> {
  if (pods.length === 0 || (await context.read.may(permission))) return [];
  const namespaces = new Set(pods.map(({ metadata }) => metadata.namespace));
  return lacking(
    context,
    [...namespaces].map((namespace) => ({ ...permission, namespace })),
  );
}

async function checkPermissions(
  context: Context,
  nodes: Node[],
  going: Pod[],
  willSurge: boolean,
  policy: DrainPolicy,
): Promise<Finding[]> {
  // The cordon is then the only write, and so its own question.
  if (context.write.stores && going.length === 0 && nodes.length === 1) return [];
  const surgeable = willSurge ? going.filter((pod) => workloadOf(pod)?.kind === "Deployment") : [];
  const missing = await Promise.all([
    lackingFor(context, removalPermission(policy), going),
    lackingFor(context, { verb: "patch", kind: "Pod" }, surgeable),
    lackingOnNodes(
      context,
      nodes.filter((node) => !isCordoned(node)),
    ),
  ]);
  return insistOn(context, missing.flat());
}

export async function survey(
  context: Context,
  nodes: Node[],
  args: DrainArgs,
  isRoll: boolean,
): Promise<Survey> {
  const { read, clock } = context;
  const policy = { ...policyOf(args), avoidsDowntime: isRoll || args.surge };
  const alarms = nodes.map((node) => ({ node, alarm: new Alarm(context) }));
  const ring = (): void => alarms.forEach(({ alarm }) => alarm.ring());
  const optional = new OptionalReads();
  const watchPods = async ({ node, alarm }: Omit<Target, "pods">): Promise<Target> => ({
    node,
    alarm,
    pods: await read.watch("Pod", podsOn(node.metadata.name), alarm.ring),
  });
  const watchBudgets = (): Promise<LiveView<Budget>> => read.watch("PodDisruptionBudget", {}, ring);
  const [targets, budgets, scaled = [], strays] = await Promise.all([
    Promise.all(alarms.map(watchPods)),
    policy.disableEviction
      ? undefined
      : optional.attempt(
          "PodDisruptionBudget",
          "a budget that blocks cannot be foreseen or explained",
          watchBudgets,
        ),
    optional.attempt("Deployment", "extra replicas left by an earlier run were not looked for", () =>
      findSurgedDeployments(context),
    ),
    // The server looks through every pod for this. A roll does so once, at its end.
    args.surge && !isRoll ? findSurgedPods(context) : undefined,
  ]);

  const pods = targets.flatMap((target) => [...target.pods.items.values()]);
  let isOrphan: (pod: Pod) => boolean = () => false;
  const scene: Scene = {
    nodes,
    budgets: () => (policy.disableEviction ? [] : budgets?.items.values()),
    pods: () => targets.flatMap((target) => [...target.pods.items.values()]),
    optional,
    isOrphan: (pod) => isOrphan(pod),
  };
  const held = new HeldPods(scene);
  const costs = new Costs(context, policy, scene);
  function filter(pod: Pod): Filtered {
    const filtered = filterPod(pod, policy, { now: clock.now(), isOrphan });
    const cost = filtered.action !== "skip" && isActive(pod) && !isDaemon(pod) ? costs.of(pod) : undefined;
    return cost?.wait === 0 && cost.errors.length > 0
      ? { action: "refuse", findings: cost.errors }
      : filtered;
  }
  const going = (): Pod[] => pods.filter((pod) => filter(pod).action === "remove");
  const owned = [...going(), ...pods.filter(isDaemon)].filter(isActive);
  const [owners, permissions] = await Promise.all([
    surveyWorkloads(
      context,
      owned.flatMap((pod) => workloadOf(pod) ?? []),
      optional,
    ),
    // A roll's plan knows whether any surge is needed.
    checkPermissions(context, nodes, going(), args.surge && !isRoll, policy),
    ...pods.filter((pod) => filter(pod).action !== "skip").map((pod) => costs.read(pod)),
  ]);
  isOrphan = (pod) => [workloadOf(pod)].some((owner) => owner && owners.isDeleted(owner));

  const disturbed = new Set(
    going()
      .filter(isActive)
      .flatMap((pod) => workloadOf(pod) ?? [])
      .map(keyOf),
  );
  const workloads = owners.workloads.filter((workload) => disturbed.has(keyOf(workload)));
  const recorded = [...scaled, ...(strays ?? pods.filter((pod) => isSurged(pod) && isActive(pod)))];
  const surged = recorded.filter((deployment) => readSurge(deployment).record);
  const unreadable = recorded.flatMap((deployment) => readSurge(deployment).warning ?? []);
  const findings = [...permissions, ...owners.findings, ...unreadable];
  return {
    args,
    policy,
    isRehearsal: isRoll && !context.write.stores,
    targets,
    budgets,
    ring,
    optional,
    isOrphan,
    filter,
    held,
    costs,
    workloads,
    availableOf: (ref) => owners.availableOf(ref),
    surged,
    findings,
  };
}
