import { InputError } from "../../core/errors.ts";
import { nearest } from "../../core/nearest.ts";
import { knownVariables } from "./variables.ts";

const PREFIX = "slipway_";

/** Ansible ignores a variable that nothing reads, so slipway_dry_run would really roll, and a misspelt target every node. */
export function checkVariables(names: string[]): void {
  for (const name of names.filter((one) => !knownVariables.includes(one.slice(PREFIX.length)))) {
    if (name.includes(".")) {
      const nested = name
        .split(".")
        .reduceRight((inner, key) => `{${JSON.stringify(key)}: ${inner}}`, "VALUE");
      throw new InputError(`Ansible does not nest the dotted name ${name}; pass -e '${nested}'`);
    }
    const meant = nearest(name.slice(PREFIX.length), knownVariables);
    const hint = meant
      ? `did you mean ${PREFIX}${meant}?`
      : "use --check to change nothing, put a drain's options under slipway_drain, and name variables of your own otherwise";
    throw new InputError(`unknown variable ${name}; ${hint}`);
  }
}
