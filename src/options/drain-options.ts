import { USUAL_JOB_WAIT } from "../core/drain/jobs.ts";
import type { PodPolicy } from "../core/drain/pod-rules.ts";
import { parseSelector } from "../core/kube/selector.ts";
import { checkPodPattern } from "./patterns.ts";
import { DEFAULT_TIMEOUT } from "./shared.ts";
import type { ArgsOf, Table } from "./table.ts";

const deleteOptions = {
  force: { type: "boolean", description: "Also remove pods that no controller would recreate." },
  ignore_daemonsets: { type: "boolean", description: "Leave DaemonSet pods in place instead of refusing." },
  delete_emptydir_data: {
    type: "boolean",
    aliases: ["delete_local_data"],
    flags: ["delete-emptydir-data", "delete-local-data"],
    description: "Also remove pods that have emptyDir volumes, whose data is lost.",
  },
  disable_eviction: {
    type: "boolean",
    description: "Delete pods instead of evicting them. This bypasses disruption budgets.",
  },
  terminate_grace_period: {
    type: "integer",
    flags: ["grace-period", "terminate-grace-period"],
    description:
      "Seconds that each pod gets to stop; 0 deletes it at once. If negative or absent, the pod's own.",
  },
  wait_timeout: {
    type: "duration",
    flags: [],
    description: "Stands in for timeout where that is not given.",
  },
  wait_sleep: {
    type: "duration",
    flags: [],
    description: "Accepted for k8s_drain's sake. Nothing is polled.",
  },
} as const satisfies Table;

/** How to drain: shared by the drain, the plan and the roll. */
export const drainOptions = {
  pod_selectors: {
    type: "selectors",
    aliases: ["label_selectors"],
    flags: ["pod-selector", "pod-selectors"],
    description: "Label selectors. Only pods that match all of them go.",
  },
  delete_options: {
    type: "mapping",
    default: {},
    options: deleteOptions,
    description: "Which pods may go, and how.",
  },
  discard_emptydir: {
    type: "list",
    check: checkPodPattern,
    description:
      "Pods whose emptyDir data may be lost, each as NAMESPACE/NAME of the pod or its workload; * matches any text.",
  },
  force_pods: {
    type: "list",
    check: checkPodPattern,
    description:
      "Pods that may be removed although no controller would recreate them, named in the same way.",
  },
  timeout: {
    type: "duration",
    description:
      "How long a drain may take; 0 for no limit. If absent, it stops after 10 minutes without progress.",
  },
  surge: {
    type: "boolean",
    default: false,
    description:
      "Avoid downtime as a roll does: a last available pod goes only once its successor is available, and a StatefulSet loses one member at a time.",
  },
  wait_for_jobs: {
    type: "duration",
    description:
      "How long pods that run to completion get to finish. If absent, 5 minutes, and only work that would not be retried.",
  },
  evict_order: {
    type: "selectors",
    description:
      'Evict in groups, each after the one before has gone: "priority" (lowest first), or label selectors (pods that match none go last).',
  },
  skip_wait_for_delete_timeout: {
    type: "duration",
    default: 0,
    description: "Skip a pod whose deletion is overdue by more than this; 0 for never.",
  },
  fail_fast: {
    type: "boolean",
    default: false,
    description: "Stop at a budget that can never allow an eviction, instead of waiting for it to be lifted.",
  },
} as const satisfies Table;

/** The same options with the defaults of a roll. */
export const rollDrainOptions = {
  ...drainOptions,
  delete_options: {
    ...drainOptions.delete_options,
    options: { ...deleteOptions, ignore_daemonsets: { ...deleteOptions.ignore_daemonsets, default: true } },
  },
  surge: {
    ...drainOptions.surge,
    default: true,
    description:
      "Start a successor first, where an eviction would take a Deployment down or its budget forbids one.",
  },
  wait_for_jobs: {
    ...drainOptions.wait_for_jobs,
    default: USUAL_JOB_WAIT,
    description: "How long pods that run to completion get to finish.",
  },
} as const satisfies Table;

export type DrainOptions = ArgsOf<typeof drainOptions>;

export function podPolicyOf(options: DrainOptions & { accept?: readonly string[] }): PodPolicy {
  const { force, ignore_daemonsets, delete_emptydir_data } = options.delete_options;
  const { disable_eviction = false, terminate_grace_period: grace = -1 } = options.delete_options;
  return {
    force: force ?? false,
    ignoreDaemonSets: ignore_daemonsets ?? false,
    deleteEmptyDirData: delete_emptydir_data ?? false,
    forcePods: options.force_pods,
    discardEmptyDir: options.discard_emptydir,
    disableEviction: disable_eviction,
    gracePeriod: grace < 0 ? undefined : grace,
    surge: options.surge,
    avoidsDowntime: options.surge,
    waitForJobs: options.wait_for_jobs,
    accept: options.accept,
    selector: parseSelector(options.pod_selectors?.join(",") ?? ""),
    skipWaitForDelete: options.skip_wait_for_delete_timeout,
  };
}

/** The seconds that a whole drain may take, where its options say so; 0 for no limit. */
export function limitOf({ timeout, delete_options }: DrainOptions): number | undefined {
  return timeout ?? delete_options.wait_timeout;
}

/** The longest that a drain waits for one thing, in seconds; 0 for no limit. `usual` counts from its last progress. */
export function timeoutOf(options: DrainOptions, usual = DEFAULT_TIMEOUT): number {
  return limitOf(options) ?? usual;
}
