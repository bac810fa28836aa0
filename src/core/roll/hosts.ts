import { InputError } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { bootIdOf } from "../gates/boot.ts";
import { nodeGone } from "../kube/cordon.ts";
import { NodeDirectory } from "../kube/node-names.ts";
import { isReady, type Node, type ObjectRef } from "../kube/objects.ts";
import { groupBy, listed } from "../text.ts";
import { nodeRecordOf } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** An inventory host. `node` is its node's name where the user gave one. */
export interface Host {
  name: string;
  node?: string;
  address?: string;
  /** What the role's checks and preflight hooks found. */
  problems?: string[];
  warnings?: string[];
  error?: { task: string; error: string; detail?: string };
  boot_id?: string;
  /** Whether all its tasks run elsewhere. */
  delegates?: boolean;
  /** A digest of each setting that is one for the whole roll. */
  settings?: Record<string, unknown>;
}

/** A wrong match would drain one machine and upgrade another, so a name and an address must not disagree. */
function nodeOf({ name, node: given, address }: Host, directory: NodeDirectory): Node | undefined {
  const named = directory.find(given ?? name);
  if (given || !address) return named;
  const [addressed, second] = directory.candidates(address);
  if (named && addressed && !second && addressed !== named)
    throw new InputError(
      `the host ${name} is ambiguous: its name is that of the node ${named.metadata.name}, and its address that of ${addressed.metadata.name}; set slipway_node_name`,
    );
  return named ?? directory.find(address);
}

/** Each host's node. A host whose node has left the unfinished roll gets a finding instead. */
export function matchHosts(
  hosts: Host[],
  nodes: Node[],
  roll: RollRecord | undefined,
): { matched: Map<string, Node>; gone: Finding[] } {
  const directory = new NodeDirectory(nodes);
  const present = new Set(nodes.map(({ metadata }) => metadata.name));
  const vanished = [...(roll?.waves.flat() ?? []), ...(roll?.gone ?? [])].filter(
    (name) => !present.has(name),
  );
  const matched = new Map<string, Node>();
  const gone: Finding[] = [];
  for (const host of hosts) {
    const asked = host.node ?? host.name;
    const former = vanished.find((one) => one === asked.toLowerCase());
    const node = former ? undefined : nodeOf(host, directory);
    if (node || vanished.length === 0) matched.set(host.name, node ?? directory.require(asked));
    else if (roll?.copies?.[former ?? ""]?.phase !== "done") gone.push(nodeGone(former ?? asked));
  }
  for (const [node, sharers] of groupBy(matched.keys(), (name) => matched.get(name)))
    if (sharers.length > 1)
      throw new InputError(
        `the hosts ${listed(sharers)} all mean the node ${node?.metadata.name}: set slipway_node_name on each`,
      );
  return { matched, gone };
}

export function hostNotReady(name: string, message: string): Finding {
  const remedy = "fix that, or leave the host out with --limit";
  return { ...finding("error", "HostNotReady", { kind: "Host", name }, message, remedy), firm: true };
}

export function hostFindings({ name, problems = [], warnings = [], error }: Host): Finding[] {
  const failure = error ? [`its task '${error.task}' failed: ${error.detail ?? error.error}`] : [];
  return [
    ...[...problems, ...failure].map((problem) => hostNotReady(name, problem)),
    ...warnings.map((warning) => finding("warning", "HostNotReady", { kind: "Host", name }, warning, "")),
  ];
}

/** A step runs once for all hosts, with the first one's variables, so another's would be ignored in silence. */
export function checkSettingsAgree(hosts: Host[]): void {
  const [first, ...others] = hosts.filter(({ settings }) => settings);
  for (const key of new Set(hosts.flatMap(({ settings = {} }) => Object.keys(settings)))) {
    const differing = others
      .filter((one) => one.settings![key] !== first!.settings![key])
      .map(({ name }) => name);
    if (differing.length > 0)
      throw new InputError(
        `slipway_${key} is one setting for the whole roll, but it differs between ${first?.name} and ${listed(differing)}: give them the same value`,
      );
  }
}

/**
 * A kubeconfig for staging and an inventory of production would drain one cluster and reboot the other.
 * Boot IDs tell them apart; machine IDs do not, as clones share one.
 */
export function wrongHosts(members: { host: Host; node: Node }[]): Finding[] {
  const comparable = members.filter(
    ({ host, node }) =>
      !host.delegates && !host.problems?.length && isReady(node) && nodeRecordOf(node)?.phase !== "upgrading",
  );
  const unknown = comparable.filter(({ host, node }) => !host.boot_id || !bootIdOf(node));
  const wrong = comparable.filter((one) => !unknown.includes(one) && one.host.boot_id !== bootIdOf(one.node));
  const about = ({ host }: { host: Host }): ObjectRef => ({ kind: "Host", name: host.name });
  const differs = "its boot ID is not that of its Node, so it is another machine";
  const remedy = "check that the kubeconfig's context and the inventory mean the same cluster";
  const untold = "it or its Node gives no boot ID, so nothing shows that they are the same machine";
  return [
    ...wrong.map((one) => finding("error", "WrongHost", about(one), differs, remedy)),
    ...unknown.map((one) => finding("warning", "NotChecked", about(one), untold, remedy)),
  ];
}
