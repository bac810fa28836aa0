import { loadAll } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../sandbox/api.ts";
import type { Account, Cluster } from "./cluster.ts";
import { ROOT } from "./process.ts";

/** An account that has what rbac/NAME.yaml grants, and nothing more. */
export async function shippedAccount(cluster: Cluster, name: "plan" | "roll"): Promise<Account> {
  const file = join(ROOT, "rbac", `${name}.yaml`);
  const [clusterRole, role] = loadAll(readFileSync(file, "utf8")) as Manifest[];
  const account = await cluster.account(clusterRole!.rules);
  if (!role) return account;
  const metadata = { namespace: role.metadata.namespace, name: cluster.unique(role.metadata.name) };
  await cluster.create({ ...role, metadata });
  await cluster.create({
    kind: "RoleBinding",
    metadata,
    roleRef: { kind: "Role", name: metadata.name },
    subjects: [{ kind: "User", name: account.user }],
  });
  return account;
}
