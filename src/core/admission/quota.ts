import { pathOf, type Pod, type PodSpec, type Quota } from "../kube/objects.ts";
import { isFinished } from "../kube/pods.ts";
import { meets } from "../kube/selector.ts";
import { memo } from "../plan/scheduler/memo.ts";
import { requiredPeerTerms } from "../plan/scheduler/peers.ts";
import { amountOf, totalOf } from "../plan/scheduler/requests.ts";
import { groupBy } from "../text.ts";
import { containersOf, runningSpec } from "./replacement.ts";

type Spec = PodSpec | undefined;

function isBestEffort(spec: Spec): boolean {
  const sizes = [totalOf({ ...spec!, overhead: {} }, "requests"), totalOf(spec, "limits")];
  return sizes.every((size) => !size.get("cpu") && !size.get("memory"));
}

function isInScope(
  spec: Spec,
  { scopeName, operator = "Exists", values }: { scopeName: string; operator?: string; values?: string[] },
): boolean {
  switch (scopeName) {
    case "Terminating":
    case "NotTerminating":
      return (spec?.activeDeadlineSeconds !== undefined) === (scopeName === "Terminating");
    case "BestEffort":
    case "NotBestEffort":
      return isBestEffort(spec) === (scopeName === "BestEffort");
    case "PriorityClass":
      return meets(
        { key: "name", operator, values },
        spec?.priorityClassName ? { name: spec.priorityClassName } : {},
      );
    case "CrossNamespacePodAffinity":
      return [...requiredPeerTerms(spec, "podAffinity"), ...requiredPeerTerms(spec, "podAntiAffinity")].some(
        ({ namespaces, namespaceSelector }) => namespaces?.length || namespaceSelector,
      );
    default:
      return false;
  }
}

function counts({ spec: { scopes = [], scopeSelector } = {} }: Quota, spec: Spec): boolean {
  const all = [...scopes.map((scopeName) => ({ scopeName })), ...(scopeSelector?.matchExpressions ?? [])];
  return all.every((scope) => isInScope(spec, scope));
}

/** "limits.cpu" is the limits of cpu, and "cpu" the requests. */
function sideOf(item: string): ["requests" | "limits", resource: string] {
  return [item.startsWith("limits.") ? "limits" : "requests", item.replace(/^(requests|limits)\./, "")];
}

/** What a pod uses of one item of a quota. */
function usage(quota: Quota, item: string, spec: Spec): number {
  if (!counts(quota, spec)) return 0;
  if (item === "pods" || item === "count/pods") return 1;
  const [side, resource] = sideOf(item);
  return totalOf(spec, side).get(resource) ?? 0;
}

function hardOf({ spec, status }: Quota): [item: string, most: string][] {
  return Object.entries(spec?.hard ?? status?.hard ?? {});
}

/** The ResourceQuotas of a cluster, and how much of each is used. */
export class Quotas {
  readonly #byNamespace: Map<string | undefined, Quota[]>;
  readonly #used = new Map<string, number>();
  #pods: Map<string | undefined, Pod[]> | undefined;

  constructor(
    private readonly quotas: Quota[],
    private readonly pods: Pod[],
  ) {
    this.#byNamespace = groupBy(quotas, ({ metadata }) => metadata.namespace);
  }

  /** The same quotas as they are today, to count replacements in. */
  copy(): Quotas {
    return new Quotas(this.quotas, this.pods);
  }

  cover(pod: Pod): boolean {
    return this.#byNamespace.has(pod.metadata.namespace);
  }

  /** A quota on cpu or memory refuses a pod that does not say how much it wants. */
  whyIncomplete(pod: Pod, spec: Spec): string | undefined {
    if (spec?.resources) return undefined;
    for (const [quota, item] of this.#itemsOver(pod)) {
      const [side, resource] = sideOf(item);
      if ((resource !== "cpu" && resource !== "memory") || !counts(quota, spec)) continue;
      if (
        containersOf(spec).some(
          ({ resources }) => !(resources?.[side]?.[resource] ?? resources?.limits?.[resource]),
        )
      )
        return `ResourceQuota ${pathOf(quota.metadata)} needs every container to set ${side}.${resource}`;
    }
    return undefined;
  }

  /** Why these new pods do not fit into the namespace of `pod`: beside it, or once it is gone. */
  whyNoRoom(pod: Pod, added: Spec[], isGone = false): string | undefined {
    for (const [quota, item, most] of this.#itemsOver(pod)) {
      const wanted = added.reduce((sum, spec) => sum + usage(quota, item, spec), 0);
      const freed = isGone ? usage(quota, item, runningSpec(pod)) : 0;
      if (wanted > 0 && this.#usedOf(quota, item) - freed + wanted > amountOf(sideOf(item)[1], most))
        return `ResourceQuota ${pathOf(quota.metadata)} has no room within its ${item} of ${most}`;
    }
    return undefined;
  }

  replace(pod: Pod, next: Spec): void {
    for (const [quota, item] of this.#itemsOver(pod)) {
      const growth = usage(quota, item, next) - usage(quota, item, runningSpec(pod));
      this.#used.set(`${pathOf(quota.metadata)} ${item}`, this.#usedOf(quota, item) + growth);
    }
  }

  #itemsOver({ metadata }: Pod): [Quota, item: string, most: string][] {
    return (this.#byNamespace.get(metadata.namespace) ?? []).flatMap((quota) =>
      hardOf(quota).map(([item, most]): [Quota, string, string] => [quota, item, most]),
    );
  }

  #usedOf(quota: Quota, item: string): number {
    return memo(this.#used, `${pathOf(quota.metadata)} ${item}`, () => {
      const reported = quota.status?.used?.[item];
      if (reported !== undefined) return amountOf(sideOf(item)[1], reported);
      this.#pods ??= groupBy(this.pods, ({ metadata }) => metadata.namespace);
      const running = this.#pods.get(quota.metadata.namespace)?.filter((pod) => !isFinished(pod)) ?? [];
      return running.reduce((sum, pod) => sum + usage(quota, item, runningSpec(pod)), 0);
    });
  }
}
