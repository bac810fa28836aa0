import { isReady, type Node, type Objects, type Pod } from "./objects.ts";
import { matches } from "./selector.ts";

export type Service = Objects["Service"];

export const EXCLUSION_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

export function isLoadBalancer({ spec }: Service): boolean {
  return spec?.type === "LoadBalancer";
}

/** Whether its load balancer sends only to the nodes that run one of its pods. */
export function hasLocalTraffic(service: Service): boolean {
  return isLoadBalancer(service) && service.spec?.externalTrafficPolicy === "Local";
}

/** Whether load balancers send to the node. */
export function servesLoadBalancers(node: Node): boolean {
  return isReady(node) && node.metadata.labels?.[EXCLUSION_LABEL] === undefined;
}

/** Without a selector, what answers for a Service is not a pod that can be found. */
export function hasSelector({ spec }: Service): boolean {
  return Object.keys(spec?.selector ?? {}).length > 0;
}

export function selects(service: Service, { metadata }: Pod): boolean {
  return (
    service.metadata.namespace === metadata.namespace &&
    hasSelector(service) &&
    matches({ matchLabels: service.spec?.selector }, metadata.labels)
  );
}

/**
 * Whether a Service answers nobody: it has no ready endpoint, or its load balancer has no node that can serve it.
 * `readyOn` has each ready endpoint's node, and `serving` the nodes that serve load balancers, where they are known.
 */
export function isDark(
  service: Service,
  readyOn: (string | undefined)[],
  serving?: ReadonlySet<string>,
): boolean {
  if (readyOn.length === 0) return true;
  if (!serving || !isLoadBalancer(service)) return false;
  return hasLocalTraffic(service) ? !readyOn.some((node) => serving.has(node ?? "")) : serving.size === 0;
}

export interface BalancerSettings {
  exclude_from_load_balancers: boolean | "auto";
  load_balancer_wait: number;
}

/**
 * The seconds from a node's leaving the load balancers until its tasks may begin.
 * Undefined where the roll leaves its nodes in the load balancers.
 */
export function balancerWait(
  { exclude_from_load_balancers: exclude, load_balancer_wait }: BalancerSettings,
  services: Service[] = [],
): number | undefined {
  return (exclude === "auto" ? services.some(isLoadBalancer) : exclude) ? load_balancer_wait : undefined;
}
