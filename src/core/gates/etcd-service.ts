import { finding, type Finding } from "../findings/finding.ts";
import type { Node, Pod } from "../kube/objects.ts";
import { isHttpUrl, listed, printable } from "../text.ts";
import { controlPlaneOf, membersOf, podsByNode, quorumRisks, type Member } from "./quorum.ts";

/** An etcd that runs as a service on the hosts, as kubespray's does, has no pods. Its members are asked. */

/** How an API server reaches etcd. The files are on its host. */
export interface EtcdQuestion {
  servers: string[];
  cacert?: string;
  cert?: string;
  key?: string;
}

/** From the host, by plugin_utils/etcd.py: one entry a member. `trouble` is empty for a healthy one. */
export type EtcdAnswer = { name: string; urls: string[]; votes: boolean; trouble: string }[];

function questionIn({ spec }: Pod): EtcdQuestion | undefined {
  const words = spec?.containers?.flatMap(({ command = [], args = [] }) => [...command, ...args]) ?? [];
  const flag = (name: string): string | undefined => {
    const at = words.findLastIndex((word) => word.split("=")[0] === `--etcd-${name}`);
    return at < 0 ? undefined : (/=(.*)/.exec(words[at]!)?.[1] ?? words[at + 1]);
  };
  // A socket leads to kine, which has no quorum.
  const servers = flag("servers")?.split(",").filter(isHttpUrl) ?? [];
  if (servers.length === 0) return undefined;
  return { servers, cacert: flag("cafile"), cert: flag("certfile"), key: flag("keyfile") };
}

/** By control-plane node. Empty where the cluster itself shows the members. */
export function questionsFor(nodes: Node[], pods: Pod[]): Record<string, EtcdQuestion> {
  if (membersOf(nodes, pods).length > 0) return {};
  const servers = podsByNode(pods, "kube-apiserver");
  const [any] = servers.values();
  return Object.fromEntries(
    controlPlaneOf(nodes).flatMap(({ node }) => {
      const question = any && questionIn(servers.get(node) ?? any);
      return question ? [[node, question]] : [];
    }),
  );
}

function nodeOf({ name, urls }: EtcdAnswer[number], nodes: Node[]): string | undefined {
  const hosts = urls.filter(isHttpUrl).map((url) => new URL(url).hostname.replace(/^\[|\]$/g, ""));
  const names = new Set([name, ...hosts]);
  const found = nodes.filter(
    ({ metadata, status }) =>
      names.has(metadata.name) || status?.addresses?.some(({ address }) => names.has(address)),
  );
  return found.length === 1 ? found[0]!.metadata.name : undefined;
}

/** What taking `node` out would do to etcd, by the answer that its host got. */
export function etcdRisks(answer: EtcdAnswer, node: string, nodes: Node[]): Finding[] {
  const members = answer.map((one): Member & { isPlaced: boolean } => {
    const home = nodeOf(one, nodes);
    return {
      node: home ?? printable(one.name || one.urls.join()),
      votes: one.votes,
      trouble: printable(one.trouble) || undefined,
      isPlaced: home !== undefined,
    };
  });
  if (members.every(({ trouble }) => trouble)) {
    const causes = listed(members.map((one) => `${one.node} (${one.trouble})`));
    const message = `no member of etcd was seen to be healthy from this node's host: ${causes}`;
    const remedy = "check etcd, and that root on the host can run curl with the API server's certificates";
    return [{ ...finding("error", "QuorumAtRisk", { kind: "Node", name: node }, message, remedy), node }];
  }
  if (members.some((one) => one.node === node)) return quorumRisks(members, [node]);
  // A member whose address is no Node's may still be on this host, so the worst is assumed.
  const unplaced = members.find(({ isPlaced, votes, trouble }) => !isPlaced && votes && !trouble);
  return quorumRisks(
    members.map((one) => (one === unplaced ? { ...one, node } : one)),
    [node],
  ).map((one) => ({ ...one, message: `${one.message} (taking it that a member runs on this host)` }));
}
