import type { Kind } from "../../core/kube/objects.ts";
import { ROLL_NAME } from "../../core/roll/lock.ts";
import { builtInKinds } from "../../core/workloads/state.ts";
import type { Permission } from "../../ports.ts";
import { policyOf, removalPermission } from "../drain/survey.ts";
import type { RoleArgs } from "./scene.ts";

const followed: Kind[] = ["Node", "Pod", "PersistentVolume", ...builtInKinds];

/** What a roll cannot do without, asked for before its first write rather than at node 37. */
export function permissionsOfRoll({ namespace, drain }: RoleArgs): Permission[] {
  const own = { namespace, name: ROLL_NAME };
  return [
    ...followed.flatMap((kind) => ["get", "list", "watch"].map((verb) => ({ verb, kind }))),
    { verb: "patch", kind: "Node" },
    removalPermission(policyOf(drain)),
    ...(["Lease", "ConfigMap"] as const).flatMap((kind) => [
      { verb: "create", kind, namespace },
      { verb: "patch", kind, ...own },
    ]),
    ...["list", "watch"].map((verb) => ({ verb, kind: "Lease" as const, ...own })),
  ];
}
