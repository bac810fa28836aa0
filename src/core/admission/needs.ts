import type { PodSpec } from "../kube/objects.ts";

export const neededKinds = ["PriorityClass", "RuntimeClass", "ServiceAccount", "ConfigMap"] as const;
export type NeededKind = (typeof neededKinds)[number];

/** An object without which a new pod cannot be made, or cannot start. */
export interface Need {
  kind: NeededKind;
  name: string;
}

/** Kubernetes makes these again by itself. */
const builtIn: Record<NeededKind, string[]> = {
  PriorityClass: ["system-cluster-critical", "system-node-critical"],
  RuntimeClass: [],
  ServiceAccount: ["default"],
  ConfigMap: ["kube-root-ca.crt"],
};

export function isNeed(kind: NeededKind, name: string | undefined): name is string {
  return Boolean(name) && !builtIn[kind].includes(name!);
}

/** What a pod must have by name. Secrets are left out, as slipway asks for no access to them. */
export function needsOf(spec: PodSpec | undefined): Need[] {
  const configMaps = [
    ...(spec?.volumes ?? []).flatMap(({ configMap, projected }) => [
      configMap,
      ...(projected?.sources ?? []).map((source) => source.configMap),
    ]),
    ...[...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].flatMap(
      ({ env = [], envFrom = [] }) => [
        ...env.map(({ valueFrom }) => valueFrom?.configMapKeyRef),
        ...envFrom.map(({ configMapRef }) => configMapRef),
      ],
    ),
  ];
  const names: Record<NeededKind, (string | undefined)[]> = {
    PriorityClass: [spec?.priorityClassName],
    RuntimeClass: [spec?.runtimeClassName],
    ServiceAccount: [spec?.serviceAccountName],
    ConfigMap: [...new Set(configMaps.map((ref) => (ref?.optional ? undefined : ref?.name)))],
  };
  return neededKinds.flatMap((kind) =>
    names[kind].flatMap((name) => (isNeed(kind, name) ? { kind, name } : [])),
  );
}
