import { hostNotReady } from "../../core/roll/hosts.ts";
import { stepError } from "../../core/roll/step-error.ts";
import { listed } from "../../core/text.ts";
import type { Answer, RollArgs } from "./args.ts";

/** Ansible drops a host that is unreachable, or that a task has ended, without a word to the role. */
export function lostHosts({ hosts = [], expected_hosts }: RollArgs): string[] {
  const heard = new Set(hosts.map(({ name }) => name));
  return expected_hosts.filter((name) => !heard.has(name));
}

/** After the prepare hooks. One that failed is among the errors already. */
export async function checkPrepared(_: unknown, args: RollArgs): Promise<Answer> {
  const lost = lostHosts(args);
  if (lost.length === 0) return { msg: args.errors.length > 0 ? "" : "every host is prepared", findings: [] };
  const msg = `${listed(lost)} did not finish the prepare hooks`;
  return {
    msg,
    findings: lost.map((name) => hostNotReady(name, "it became unreachable, or a task ended it")),
    errors: [stepError(undefined, "prepare", msg)],
  };
}
