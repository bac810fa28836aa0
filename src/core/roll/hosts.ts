import { InputError } from "../errors.ts";
import { finding, firm, type Finding } from "../findings/finding.ts";
import { bootIdOf } from "../gates/boot.ts";
import { nodeGone } from "../kube/cordon.ts";
import { NodeDirectory } from "../kube/node-names.ts";
import { isReady, nameOf, type Node } from "../kube/objects.ts";
import { groupBy, listed } from "../text.ts";
import type { HostReport } from "./machine.ts";
import { nodeRecordOf } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** An inventory host, with what the role's checks and preflight hooks found. `node` is where the user gave one. */
export interface Host extends HostReport {
  address?: string;
  problems?: string[];
  warnings?: string[];
  boot_id?: string;
  /** Whether all its tasks run elsewhere. */
  delegates?: boolean;
  /** A digest of each setting that is one for the whole roll. */
  settings?: Record<string, unknown>;
}

type Matches = { matched: Map<string, Node>; gone: Finding[] };

/** A wrong match would drain one machine and upgrade another, so a name and an address must not disagree. */
function nodeOf({ name, node: given, address }: Host, directory: NodeDirectory): Node | undefined {
  const named = directory.find(given ?? name);
  if (given || !address) return named;
  const [addressed, second] = directory.candidates(address);
  if (!named || !addressed || second || addressed === named) return named ?? directory.find(address);
  const both = `its name is that of the node ${nameOf(named)}, and its address that of ${nameOf(addressed)}`;
  throw new InputError(`the host ${name} is ambiguous: ${both}; set slipway_node_name`);
}

/** Each host's node. A host whose node has left the unfinished roll gets a finding instead. */
export function matchHosts(hosts: Host[], nodes: Node[], roll?: RollRecord): Matches {
  const [directory, present] = [new NodeDirectory(nodes), new Set(nodes.map(nameOf))];
  const vanished = [...(roll?.waves.flat() ?? []), ...(roll?.gone ?? [])].filter((one) => !present.has(one));
  const matched = new Map<string, Node>();
  const gone: Finding[] = [];
  for (const host of hosts) {
    const asked = host.node ?? host.name;
    const former = vanished.find((one) => one === asked.toLowerCase());
    const node = former ? undefined : nodeOf(host, directory);
    if (node || vanished.length === 0) matched.set(host.name, node ?? directory.require(asked));
    else if (roll?.copies?.[former ?? ""]?.phase !== "done") gone.push(nodeGone(former ?? asked));
  }
  const shared = [...groupBy(matched.keys(), (name) => matched.get(name)!)].find(([, sharers]) => sharers[1]);
  if (!shared) return { matched, gone };
  const clash = `the hosts ${listed(shared[1])} all mean the node ${nameOf(shared[0])}`;
  throw new InputError(`${clash}: set slipway_node_name on each`);
}

export function hostFindings({ name, problems = [], warnings = [], error }: Host): Finding[] {
  const [host, remedy] = [{ kind: "Host", name }, "fix that, or leave the host out with --limit"];
  const failure = error ? [`its task '${error.task}' failed: ${error.detail ?? error.error}`] : [];
  return [
    ...[...problems, ...failure].map((one) => firm(finding("error", "HostNotReady", host, one, remedy))),
    ...warnings.map((warning) => finding("warning", "HostNotReady", host, warning, "")),
  ];
}

/** A step runs once for all hosts, with the first one's variables, so another's would be ignored in silence. */
export function checkSettingsAgree(hosts: Host[]): void {
  const [first, ...others] = hosts.filter(({ settings }) => settings);
  for (const key of new Set(hosts.flatMap(({ settings = {} }) => Object.keys(settings)))) {
    const differing = others.filter((one) => one.settings![key] !== first!.settings![key]);
    const how = `it differs between ${first?.name} and ${listed(differing.map(({ name }) => name))}`;
    if (differing.length > 0)
      throw new InputError(
        `slipway_${key} is one setting for the whole roll, but ${how}: give them the same value`,
      );
  }
}

/**
 * A kubeconfig for staging and an inventory of production would drain one cluster and reboot the other.
 * Boot IDs tell them apart; machine IDs do not, as clones share one.
 */
export function wrongHosts(members: { host: Host; node: Node }[]): Finding[] {
  const differs = "its boot ID is not that of its Node, so it is another machine";
  const untold = "it or its Node gives no boot ID, so nothing shows that they are the same machine";
  const remedy = "check that the kubeconfig's context and the inventory mean the same cluster";
  return members.flatMap(({ host: { name, boot_id, delegates, problems }, node }) => {
    if (delegates || problems?.length || !isReady(node) || nodeRecordOf(node)?.phase === "upgrading")
      return [];
    if (!boot_id || !bootIdOf(node))
      return finding("warning", "NotChecked", { kind: "Host", name }, untold, remedy);
    return boot_id === bootIdOf(node)
      ? []
      : finding("error", "WrongHost", { kind: "Host", name }, differs, remedy);
  });
}
