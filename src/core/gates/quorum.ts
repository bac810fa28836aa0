import { finding, type Finding } from "../findings/finding.ts";
import { conditionOf, isReady, type Node, type Pod } from "../kube/objects.ts";
import { isHealthy, isMirror } from "../kube/pods.ts";
import { count, listed } from "../text.ts";

/** A member of etcd, as far as the Kubernetes API shows it. */
export interface Member {
  node: string;
  /** False for one that is still joining, or has left. */
  votes: boolean;
  /** Why it is not healthy. */
  trouble?: string;
}

/** The pods that `membersOf` looks at. */
export const MEMBER_PODS = { namespace: "kube-system", labelSelector: "component in (etcd,kube-apiserver)" };

/** k3s and RKE2 put this on each member's node, and keep the condition on it. */
const ETCD_ROLE = "node-role.kubernetes.io/etcd";
const VOTER = "EtcdIsVoter";
const SMALLEST_WITH_A_SPARE = 3;

function hasRole({ metadata: { labels = {} } }: Node, ...roles: string[]): boolean {
  return roles.some((role) => `node-role.kubernetes.io/${role}` in labels);
}

function runsControlPlane(node: Node): boolean {
  return hasRole(node, "control-plane", "master", "controlplane");
}

export function podsByNode(pods: Pod[], component: string): Map<string, Pod> {
  const found = pods.filter((pod) => {
    const { namespace, labels } = pod.metadata;
    if (namespace !== MEMBER_PODS.namespace || labels?.component !== component) return false;
    return pod.spec?.nodeName && (labels.tier === "control-plane" || isMirror(pod));
  });
  return new Map(found.map((pod) => [pod.spec!.nodeName!, pod]));
}

/** Empty where etcd is external, or the cluster has another store. */
export function membersOf(nodes: Node[], pods: Pod[]): Member[] {
  const etcdPods = podsByNode(pods, "etcd");
  const apiPods = podsByNode(pods, "kube-apiserver");
  const labelled = nodes.filter(({ metadata }) => metadata.labels?.[ETCD_ROLE] !== undefined);
  // With kubeadm every control-plane node has a member, also while its pod is missing.
  const expected = labelled.length > 0 || etcdPods.size === 0 ? labelled : nodes.filter(runsControlPlane);
  const names = new Set([...expected.map(({ metadata }) => metadata.name), ...etcdPods.keys()]);
  const byName = new Map(nodes.map((node) => [node.metadata.name, node]));

  function troubleOf(name: string): string | undefined {
    const [node, pod, api] = [byName.get(name), etcdPods.get(name), apiPods.get(name)];
    if (!node) return "its Node is gone";
    // A dead kubelet leaves its pods' statuses as they were.
    if (!isReady(node)) return "its node is not Ready";
    const voter = conditionOf(node, VOTER);
    if (voter && voter.status !== "True")
      return `${VOTER} is ${voter.status}${voter.reason ? `: ${voter.reason}` : ""}`;
    if (!pod) return etcdPods.size > 0 ? "it has no etcd pod" : undefined;
    if (!isHealthy(pod)) return "its etcd pod is not ready";
    // Before kubeadm 1.31 the pod has no readiness probe. The API server beside it talks to it alone.
    const isProbed = voter ?? pod.spec?.containers?.some(({ readinessProbe }) => readinessProbe);
    return !isProbed && api && !isHealthy(api) ? "the API server that uses it is not ready" : undefined;
  }

  return [...names].sort().map((node) => {
    const { reason = "" } = conditionOf(byName.get(node) ?? {}, VOTER) ?? ({} as { reason?: string });
    return { node, votes: !["MemberIsLearner", "NotAMember"].includes(reason), trouble: troubleOf(node) };
  });
}

/** What taking these nodes out together would do to etcd. */
export function quorumRisks(members: Member[], wave: readonly string[]): Finding[] {
  const voters = members.filter(({ votes }) => votes);
  const needed = Math.floor(voters.length / 2) + 1;
  const others = members.filter(({ node }) => !wave.includes(node));
  const left = others.filter(({ votes, trouble }) => votes && !trouble).length;
  if (left >= needed) return [];

  const going = members.filter(({ node }) => wave.includes(node)).map(({ node }) => node);
  const down = others.flatMap(({ node, trouble }) => (trouble ? `${node} (${trouble})` : []));
  return going.map((node) => {
    const object = { kind: "Node", name: node };
    if (members.length < SMALLEST_WITH_A_SPARE) {
      const message = `etcd has only ${count(members.length, "member")}, so the API will be down while this node's member is`;
      const remedy = "expect that, or run three members";
      return { ...finding("warning", "QuorumAtRisk", object, message, remedy), node };
    }
    const tally = `etcd needs ${needed} healthy members of ${voters.length}, and would have ${left} without ${listed(going)}`;
    const [message, remedy] =
      down.length > 0
        ? [`${tally}. Not healthy: ${listed(down)}`, "fix the members that are not healthy first"]
        : [tally, "take one member at a time"];
    return { ...finding("error", "QuorumAtRisk", object, message, remedy), node };
  });
}

/** Where etcd is out of sight, the least that must stay is one API server. */
export function controlPlaneRisks(servers: Member[], wave: readonly string[]): Finding[] {
  const [going, staying] = [true, false].map((goes) =>
    servers.filter(({ node }) => wave.includes(node) === goes),
  ) as [Member[], Member[]];
  if (staying.length === 0 || staying.some(({ trouble }) => !trouble)) return [];
  const down = listed(staying.map(({ node, trouble }) => `${node} (${trouble})`));
  const message = `no other control-plane node is up, so the API would be down: ${down}`;
  return going
    .filter(({ trouble }) => !trouble)
    .map(({ node }) => ({
      ...finding("error", "QuorumAtRisk", { kind: "Node", name: node }, message, "fix those nodes first"),
      node,
    }));
}

export function controlPlaneOf(nodes: Node[]): Member[] {
  return nodes.filter(runsControlPlane).map((node) => ({
    node: node.metadata.name,
    votes: true,
    trouble: isReady(node) ? undefined : "its node is not Ready",
  }));
}

/**
 * For the plan. A member that is down stays down, unless an interrupted roll has it out (`inProgress`): the
 * roll brings that one back before it goes on.
 */
export function quorumFindings(
  nodes: Node[],
  pods: Pod[],
  waves: string[][],
  inProgress: Iterable<string> = [],
): Finding[] {
  const unfinished = new Set(inProgress);
  const along = (members: Member[], risksOf: typeof quorumRisks): Finding[] =>
    waves.flatMap((wave) => {
      const risks = risksOf(members, wave);
      members = members.map((one) =>
        wave.includes(one.node) && unfinished.has(one.node) ? { node: one.node, votes: true } : one,
      );
      return risks;
    });
  const members = membersOf(nodes, pods);
  return members.length > 0
    ? along(members, quorumRisks)
    : [...along(controlPlaneOf(nodes), controlPlaneRisks), ...unseenEtcd(nodes, new Set(waves.flat()))];
}

function unseenEtcd(nodes: Node[], rolled: Set<string>): Finding[] {
  if (!nodes.some((node) => runsControlPlane(node) && rolled.has(node.metadata.name))) return [];
  const message =
    "no etcd member shows in the cluster, so etcd is external (or the store is another one), and its quorum was not checked";
  const remedy = "if etcd runs on these hosts, check its health yourself before each one";
  return [finding("warning", "NotChecked", { kind: "Etcd", name: "*" }, message, remedy)];
}
