import { finding, nodeFinding, type Finding } from "../findings/finding.ts";
import { refTo, type Node, type Pod } from "../kube/objects.ts";
import { nodePodKey } from "../workloads/node-state.ts";

/** After a quick reboot a node and its pods can stay Ready throughout. These tell old statuses from new. */

/** What a node showed just before its tasks. It is small enough for an annotation. */
export interface BootMark {
  bootId?: string;
  /** One short word for each running container of its DaemonSet and static pods. */
  containers: string[];
}

export interface BootGoal {
  /** The host's boot ID after the tasks. Give it only if the host's matched its Node's before them. */
  bootId?: string;
  /** From markBoot. If the host has rebooted since, these containers' statuses do not count. */
  before?: BootMark;
  /** When the host booted, in milliseconds by its own clock. Containers that started earlier do not count. */
  bootedAt?: number;
}

/** A host corrects its clock soon after it boots, which moves the time that it gives for its boot. */
const CLOCK_SLACK_MS = 30_000;

export function bootIdOf(node: Node): string | undefined {
  return node.status?.nodeInfo?.bootID || undefined;
}

function runningIn(pod: Pod): { mark: string; startedAt: number }[] {
  return (pod.status?.containerStatuses ?? []).flatMap(({ containerID, state }) => {
    const startedAt = state?.running?.startedAt ?? "";
    const mark = `${containerID?.slice(-12) ?? pod.metadata.uid.slice(0, 8)}@${startedAt.slice(-6, -1)}`;
    return containerID || startedAt ? [{ mark, startedAt: Date.parse(startedAt) }] : [];
  });
}

export function markBoot(node: Node, podsOnNode: Pod[]): BootMark {
  const containers = podsOnNode.filter(nodePodKey).flatMap(runningIn);
  return { bootId: bootIdOf(node), containers: containers.map(({ mark }) => mark) };
}

/** A host that had not rebooted when its tasks ended may still do so, so then any boot will do. */
export function isOnOldBoot(node: Node, { bootId, before }: BootGoal): boolean {
  return Boolean(bootId) && bootId !== before?.bootId && bootIdOf(node) !== bootId;
}

export function oldBoot(node: Node, { bootId }: BootGoal): Finding {
  const message = `its status is from the boot ${bootIdOf(node) ?? "before"}, but its host is in the boot ${bootId}`;
  const remedy = "check that its kubelet started after the reboot (journalctl -u kubelet)";
  return nodeFinding("error", "NodeNotReady", node, message, remedy);
}

/** Whether the pod's status was written before the host's reboot. */
export function isFromOldBoot(pod: Pod, node: Node, goal: BootGoal): boolean {
  const { bootId, before, bootedAt = -Infinity } = goal;
  if (!bootId || before?.bootId === bootIdOf(node)) return false;
  return runningIn(pod).some(
    ({ mark, startedAt }) => before?.containers.includes(mark) || startedAt < bootedAt - CLOCK_SLACK_MS,
  );
}

export function oldPodStatus(pod: Pod): Finding {
  const message = `its status is from before the reboot of ${pod.spec?.nodeName}`;
  const remedy = "check that the kubelet and the container runtime have started it again";
  return finding("error", "PodNotReady", refTo("Pod", pod), message, remedy);
}
