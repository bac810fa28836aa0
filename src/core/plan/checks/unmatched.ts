import type { PodPolicy } from "../../drain/pod-rules.ts";
import { finding, type Finding } from "../../findings/finding.ts";
import { matchesPattern } from "../../findings/pattern.ts";
import { ownerOf, workloadOf } from "../../kube/pods.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import type { Pool } from "../pools.ts";

/** These are about hosts and gates, whose names the cluster does not have. */
const OUTSIDE = /^(HostNotReady|WrongHost|WillNotStart|GateClosed|Forbidden|NotChecked):/;

/** Warns of each pattern that names nothing in the cluster, and each pool without nodes: most are misspelt. */
export function unmatchedFindings(
  { nodes, objects }: ClusterState,
  { accept = [], pools }: { accept?: readonly string[]; pools: readonly Pool[] },
  { discardEmptyDir = [], forcePods = [] }: PodPolicy,
  found: Finding[],
): Finding[] {
  const { ConfigMap, ServiceAccount, Namespace, ...others } = objects;
  const matchesAny = (pattern: string): boolean => {
    const matches = (ref?: { namespace?: string; name: string }): boolean =>
      !!ref && matchesPattern(pattern, ref);
    return (
      found.some(({ object, workload }) => matches(object) || matches(workload)) ||
      [nodes, ...Object.values(others)].some((all) => all?.some(({ metadata }) => matches(metadata))) ||
      (objects.Pod ?? []).some((pod) => matches(ownerOf(pod)) || matches(workloadOf(pod)))
    );
  };
  const given = {
    accept: accept.filter((item) => item.includes(":") && !OUTSIDE.test(item)),
    discard_emptydir: discardEmptyDir,
    force_pods: forcePods,
  };
  const patterns = Object.entries(given).flatMap(([option, items]) =>
    items
      .filter((item) => !matchesAny(option === "accept" ? item.slice(item.indexOf(":") + 1) : item))
      .map((name) =>
        finding(
          "warning",
          "NotChecked",
          { kind: "Pattern", name },
          `${name} matches nothing in the cluster`,
          ["write it as NAMESPACE/NAME of a pod or a workload, or take it out of ", { option }],
        ),
      ),
  );
  const message = "it has no node: no worker of this roll matches it, or an earlier pool takes them all";
  const empty = pools.flatMap(({ selector: name, nodes }) =>
    name && nodes.length === 0
      ? finding("warning", "NotChecked", { kind: "Pool", name }, message, "check its selector")
      : [],
  );
  return [...patterns, ...empty];
}
