import { Blocked } from "../../core/errors.ts";
import { asWarning, finding, GRANT_IT, type Finding } from "../../core/findings/finding.ts";
import { resources } from "../../core/kube/objects.ts";
import type { Context, Permission } from "../../ports.ts";

function denial({ verb, kind, subresource, namespace, name = "*" }: Permission): Finding {
  const what = `${verb} ${resources[kind].plural}${subresource ? `/${subresource}` : ""}`;
  const where = namespace ? ` in the namespace ${namespace}` : "";
  const remedy = verb === "delete" ? ["grant it, or do without ", { option: "disable_eviction" }] : GRANT_IT;
  return finding("error", "Forbidden", { kind, name }, `this account may not ${what}${where}`, remedy);
}

export async function lacking({ read }: Context, permissions: Permission[]): Promise<Permission[]> {
  const allowed = await Promise.all(permissions.map((permission) => read.may(permission)));
  return permissions.filter((_, index) => !allowed[index]);
}

/**
 * Stops before the first write if one of these is missing. Check mode needs none of them, so there it
 * gives warnings: the real run would fail under this account.
 */
export function insistOn({ write }: Context, missing: Permission[]): Finding[] {
  const findings = missing.map(denial);
  if (write.stores && findings.length > 0) throw new Blocked("a permission is missing", findings);
  return findings.map(asWarning);
}
