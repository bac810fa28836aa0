import {
  conditionOf,
  type Container,
  type LimitRange,
  type Objects,
  type Pod,
  type PodSpec,
  type PodTemplate,
} from "../kube/objects.ts";
import { workloadOf } from "../kube/pods.ts";
import { amountOf } from "../plan/scheduler/requests.ts";
import { VPA_ANNOTATION } from "../snapshot/pod.ts";

export type Owner = Objects["Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet"];

/** The template that a pod's replacement is made from. Undefined where that is an older one, or unknown. */
export function templateFor(pod: Pod, owner: Owner | undefined): PodTemplate | undefined {
  const template = owner?.spec?.template;
  if (!template?.spec?.containers?.length) return undefined;
  const kind = workloadOf(pod)?.kind;
  if (kind === "Deployment") {
    const { spec, status: { replicas = 0, updatedReplicas = 0 } = {} } = owner as Objects["Deployment"];
    // The pod's own ReplicaSet replaces it, and that may be an old one.
    if (spec?.paused || replicas > updatedReplicas) return undefined;
  }
  const partition = (owner as Objects["StatefulSet"]).spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  return Number(/\d+$/.exec(pod.metadata.name)?.[0]) < partition ? undefined : template;
}

export type Limit = NonNullable<LimitRange["spec"]>["limits"][number];

/** The client's types call the field _default, which is not its name on the wire. */
export function defaultLimitsOf(limit: Limit & { default?: Record<string, string> }): Record<string, string> {
  return limit.type === "Container" ? { ...limit.max, ...limit.default } : {};
}

export function containersOf(spec: PodSpec | undefined): Container[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

/**
 * The pod that replaces this one: its owner's template, and what admission would add to that. Today's pod
 * shows what webhooks add (sidecars, requests that the template leaves out), but not the template's sizes,
 * as it may have been resized in place.
 */
export function replacementOf(pod: Pod, owner: Owner | undefined, ranges: LimitRange[]): PodSpec | undefined {
  const today = runningSpec(pod);
  const template = templateFor(pod, owner)?.spec;
  if (!today || (!template && ranges.length === 0)) return today;
  const isAutosized = pod.metadata.annotations?.[VPA_ANNOTATION] !== undefined;
  const defaults = ranges
    .flatMap(({ spec }) => spec?.limits ?? [])
    .filter(({ type }) => type === "Container");

  const sized = (wanted: Container, now: Container | undefined): Container => {
    const given = (isAutosized && now ? now : wanted).resources;
    const limits = { ...now?.resources?.limits };
    const requests = { ...now?.resources?.requests };
    for (const range of defaults) {
      Object.assign(limits, defaultLimitsOf(range));
      Object.assign(requests, range.min, defaultLimitsOf(range), range.defaultRequest);
    }
    return {
      ...wanted,
      resources: {
        limits: { ...limits, ...given?.limits },
        requests: { ...requests, ...given?.limits, ...given?.requests },
      },
    };
  };
  const from = template ?? today;
  const names = new Set(containersOf(from).map(({ name }) => name));
  const isRelated = containersOf(today).some(({ name }) => names.has(name));
  const injected = (now: Container[] = []): Container[] =>
    now.filter(({ name }) => isRelated && !names.has(name));
  const merged = (wanted: Container[] = [], now: Container[] = []): Container[] => [
    ...wanted.map((one, index) =>
      sized(one, one.name && isRelated ? now.find(({ name }) => name === one.name) : now[index]),
    ),
    ...injected(now).map((one) => sized(one, one)),
  ];
  const { securityContext, hostNetwork, hostPID, hostIPC, hostUsers, os, resources, volumes = [] } = from;
  const hasSidecars = injected(containersOf(today)).length > 0;
  return {
    ...today,
    ...{ securityContext, hostNetwork, hostPID, hostIPC, hostUsers, os, resources },
    volumes: hasSidecars ? [...volumes, ...(today.volumes ?? [])] : volumes,
    containers: merged(from.containers, today.containers),
    initContainers: merged(from.initContainers, today.initContainers),
  };
}

/** A pod as the scheduler counts it while a resize is under way: the larger size, unless that can never be had. */
export function runningSpec(pod: Pod): PodSpec | undefined {
  const { spec, status } = pod;
  if (!spec || !status?.containerStatuses?.some(({ resources }) => resources)) return spec;
  const isInfeasible = (conditionOf(pod, "PodResizePending")?.reason ?? status.resize) === "Infeasible";
  const containers = spec.containers?.map((container) => {
    const actual = status.containerStatuses?.find(({ name }) => name === container.name)?.resources?.requests;
    const requests = { ...container.resources?.requests };
    for (const [name, value] of Object.entries(actual ?? {}))
      if (isInfeasible || amountOf(name, value) > amountOf(name, requests[name] ?? "0"))
        requests[name] = value;
    return { ...container, resources: { ...container.resources, requests } };
  });
  return { ...spec, containers };
}
