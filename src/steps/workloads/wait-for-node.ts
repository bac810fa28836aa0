import { nodeGone } from "../../core/kube/cordon.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { conditionOf, isReady, refTo, titleOf, type Node, type Pod } from "../../core/kube/objects.ts";
import { isActive, isPerNode, isHealthy, isTerminating } from "../../core/kube/pods.ts";
import { groupBy } from "../../core/text.ts";
import { isFromOldBoot, isOnOldBoot, oldBoot, oldPodStatus, type BootGoal } from "../../core/gates/boot.ts";
import { troubleOf } from "../../core/workloads/pod-trouble.ts";
import { diagnosePod, noEvidence, type Evidence } from "../../core/workloads/diagnosis.ts";
import { nodePodKey, nodePodMissing, nodeTroubles, refOfKey } from "../../core/workloads/node-state.ts";
import { OptionalReads } from "../shared/optional.ts";
import { podsOn, type Context, type Progress } from "../../ports.ts";
import { readEvidence } from "./read-evidence.ts";
import { Waiter } from "../shared/waiter.ts";

export interface NodeGoal extends BootGoal {
  /** The node's own name. */
  name: string;
  version?: string;
  /** From nodePodsBaseline. Where omitted, every DaemonSet and static pod that is on the node must be ready. */
  readyPods?: string[];
  /** Believe nothing until the kubelet has sent a heartbeat after this call began. */
  fresh: boolean;
  /**
   * The node is still cordoned. A DaemonSet pod that has started and does not get ready may need a pod that
   * the cordon keeps away, so after a while it is only noted. The caller must then wait again, without this,
   * after the uncordon.
   */
  beforeUncordon?: boolean;
}

/** How long a DaemonSet pod is waited for under the cordon, and a container that looks older than the boot. */
const PATIENCE_SECONDS = 30;
const KERNEL = "feature.node.kubernetes.io/kernel-version.full";

interface Look extends Progress {
  /** Of the node, and of pods that it lacks. */
  findings: Finding[];
  unready: Pod[];
}

/** One that cannot pull its image or lacks its configuration will be no better after the uncordon. */
function mayNeedUncordon(pod: Pod): boolean {
  const { cause } = troubleOf(pod);
  const initRuns = pod.status?.initContainerStatuses?.some(({ state }) => state?.running);
  return isPerNode(pod) && (cause === "probe" || cause === "crash" || (cause === "starting" && !!initRuns));
}

function putOff(pod: Pod): Finding {
  const message = `it is not ready under the cordon (${troubleOf(pod).phrase}), so it is checked after the uncordon`;
  return finding("info", "PodNotReady", refTo("Pod", pod), message, "");
}

/** The DaemonSet and static pods that are ready, under keys that outlast their re-creation. */
export function nodePodsBaseline(pods: Pod[]): string[] {
  return keysOf(pods.filter(isHealthy));
}

function keysOf(pods: Pod[]): string[] {
  return [...new Set(pods.flatMap((pod) => nodePodKey(pod) ?? []))].sort();
}

/** Waits until the context's deadline, or for `seconds`. The result has no error when the node is back. */
export async function waitForNode(context: Context, goal: NodeGoal, seconds = 0): Promise<Finding[]> {
  const { name } = goal;
  const waiter = new Waiter(context, seconds);
  const optional = new OptionalReads();
  const needsHeartbeat = goal.fresh && !waiter.looksOnce;
  const byName = { fieldSelector: `metadata.name=${name}` };
  const [nodes, pods, leases] = await Promise.all([
    waiter.watch("Node", byName),
    waiter.watch("Pod", podsOn(name)),
    needsHeartbeat
      ? optional.attempt(
          "Lease",
          "only the node's status, which a kubelet sends seldom, shows it alive",
          () => waiter.watch("Lease", { namespace: "kube-node-lease", ...byName }),
        )
      : undefined,
  ]);

  // The kubelet's own timestamps are compared only with each other, never with our clock.
  const heartbeats = (): (string | undefined)[] => {
    const [[node], [lease]] = [nodes.items.values(), leases?.items.values() ?? []];
    return [node && conditionOf(node, "Ready")?.lastHeartbeatTime, lease?.spec?.renewTime];
  };
  const first = heartbeats();
  let heard = !needsHeartbeat;
  const patienceMs = 1000 * Math.min(PATIENCE_SECONDS, seconds / 2 || Infinity);
  let stuckSince: number | undefined;
  let newBootSince: number | undefined;

  /** NVIDIA's GPU operator has a DaemonSet for each kernel, so one rightly leaves an upgraded node. */
  async function hasLeft(key: string, node: Node): Promise<boolean> {
    const ref = refOfKey(key);
    if (ref.kind !== "DaemonSet") return false;
    const deleted = await optional.attempt(
      "DaemonSet",
      "one that was deleted is still waited for",
      async () => {
        const daemonSet = await waiter.context.read.get("DaemonSet", ref);
        const wanted = daemonSet?.spec?.template.spec?.nodeSelector?.[KERNEL];
        const actual = node.metadata.labels?.[KERNEL];
        return !daemonSet || isTerminating(daemonSet) || Boolean(wanted && actual && wanted !== actual);
      },
    );
    return deleted ?? false;
  }

  const { look, done } = await waiter.until(async (): Promise<Look> => {
    if (!heard && heartbeats().some((beat, index) => beat && beat !== first[index])) {
      await waiter.refresh();
      heard = true;
    }
    const headline = `Waiting for ${name} to be back`;
    const [node] = nodes.items.values();
    if (!node) return { headline, waiting: [], findings: [nodeGone(name)], unready: [] };

    const present = [...pods.items.values()];
    const isOld = isOnOldBoot(node, goal);
    newBootSince = !isOld && heard && isReady(node) ? (newBootSince ?? context.clock.now()) : undefined;
    // A clock that is stepped after the boot makes new containers look old. In time the kubelet has reported all.
    const trustsClock = newBootSince === undefined || context.clock.now() - newBootSince < patienceMs;
    const boot = trustsClock ? goal : { ...goal, bootedAt: undefined };
    const isUp = (pod: Pod): boolean => isHealthy(pod) && !isFromOldBoot(pod, node, boot);
    const byKey = groupBy(present.filter(isActive), nodePodKey);
    const lagging = (goal.readyPods ?? keysOf(present)).filter((key) => !byKey.get(key)?.some(isUp));
    const behind = lagging.flatMap((key) => byKey.get(key) ?? []);
    const unready = behind.filter((pod) => !isHealthy(pod));
    const absent = lagging.filter((key) => !byKey.has(key));
    const left = await Promise.all(absent.map((key) => hasLeft(key, node)));
    const findings = [
      ...(isOld ? [oldBoot(node, goal)] : nodeTroubles(node, goal.version, heard)),
      ...behind.filter(isHealthy).map(oldPodStatus),
      ...absent.filter((_, index) => !left[index]).map((key) => nodePodMissing(key, name)),
    ];

    const isStuck = findings.length === 0 && unready.length > 0 && unready.every(mayNeedUncordon);
    stuckSince = isStuck && goal.beforeUncordon ? (stuckSince ?? context.clock.now()) : undefined;
    if (stuckSince !== undefined && context.clock.now() - stuckSince >= patienceMs)
      return { headline, waiting: [], findings: unready.map(putOff), unready: [] };
    const waiting = [...findings, ...diagnose(unready, name, noEvidence)].map(({ object, message }) => ({
      name: titleOf(object),
      reason: message,
    }));
    return { headline, waiting, findings, unready };
  });

  const namespaces = look.unready.flatMap((pod) => pod.metadata.namespace ?? []);
  const evidence = await waiter.explain((late) => readEvidence(late, namespaces, look.unready, optional));
  return waiter.conclude({ kind: "Node", name }, [
    ...look.findings,
    ...diagnose(look.unready, name, evidence ?? noEvidence),
    ...(done ? [] : optional.findings),
  ]);
}

function diagnose(pods: Pod[], node: string, evidence: Evidence): Finding[] {
  return pods.flatMap((pod) => {
    const key = nodePodKey(pod) ?? "";
    return diagnosePod(pod, key.startsWith("DaemonSet") ? `${key} on ${node}` : `node ${node}`, evidence);
  });
}
