import { InputError } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { nearest } from "../../core/nearest.ts";
import { knownVariables } from "./variables.ts";

const PREFIX = "slipway_";

/**
 * Ansible ignores a variable that nothing reads, so a misspelt target version would roll every node.
 * A name that is like none of ours may be the user's own, and only warns.
 */
export function checkVariables(names: string[]): Finding[] {
  return names.flatMap((name) => {
    const word = name.slice(PREFIX.length);
    if (knownVariables.includes(word)) return [];
    if (word.includes(".")) {
      const nested = name
        .split(".")
        .reduceRight((inner, key) => `{${JSON.stringify(key)}: ${inner}}`, "VALUE");
      throw new InputError(`Ansible does not nest the dotted name ${name}; pass -e '${nested}'`);
    }
    const meant = nearest(word, knownVariables);
    if (meant) throw new InputError(`unknown variable ${name}; did you mean ${PREFIX}${meant}?`);
    const remedy = "put a drain's options under slipway_drain, and name variables of your own otherwise";
    return finding("warning", "NotChecked", { kind: "Variable", name }, "the role does not read it", remedy);
  });
}
