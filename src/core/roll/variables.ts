import { InputError } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { nearest } from "../nearest.ts";

const PREFIX = "slipway_";

/** What the role, its playbook and its recipes read or offer, without the prefix. */
export const roleVariables = [
  "accept",
  "become",
  "context",
  "delegate",
  "drain",
  "hosts",
  "k3s_binary",
  "k3s_releases",
  "k3s_service",
  "kubeadm_repository",
  "kubeconfig",
  "lock_duration",
  "max_unavailable",
  "mountinfo_path",
  "namespace",
  "node",
  "node_name",
  "reboot",
  "reboot_command",
  "reboot_timeout",
  "rke2_environment",
  "rke2_installer",
  "rke2_installer_checksum",
  "takeover",
  "target_version",
  "timeout",
  "upgrade_handlers",
  "upgrade_tasks",
];

/**
 * Ansible ignores a variable that nothing reads, so a misspelt target version would roll every node.
 * A name that is like none of ours may be the user's own, and only warns.
 */
export function checkVariables(names: string[]): Finding[] {
  return names.flatMap((name) => {
    const word = name.slice(PREFIX.length);
    if (roleVariables.includes(word)) return [];
    if (word.includes(".")) {
      const nested = name
        .split(".")
        .reduceRight((inner, key) => `{${JSON.stringify(key)}: ${inner}}`, "VALUE");
      throw new InputError(`Ansible does not nest the dotted name ${name}; pass -e '${nested}'`);
    }
    const meant = nearest(word, roleVariables);
    if (meant) throw new InputError(`unknown variable ${name}; did you mean ${PREFIX}${meant}?`);
    const remedy = "put a drain's options under slipway_drain, and name variables of your own otherwise";
    return finding("warning", "NotChecked", { kind: "Variable", name }, "the role does not read it", remedy);
  });
}
