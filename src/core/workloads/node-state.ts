import { finding, type Finding } from "../findings/finding.ts";
import {
  conditionOf,
  isReady,
  kubeletVersionOf,
  refTo,
  type Node,
  type ObjectRef,
  type Pod,
} from "../kube/objects.ts";
import { controllerOf, isPerNode, isMirror } from "../kube/pods.ts";
import { isAtVersion } from "../kube/version.ts";

/** "DaemonSet ns/name" or, for a static pod, "Pod ns/name": what stays the same when the pod is made anew. */
export function nodePodKey(pod: Pod): string | undefined {
  const { namespace, name } = pod.metadata;
  if (isMirror(pod)) return `Pod ${namespace}/${name}`;
  return isPerNode(pod) ? `DaemonSet ${namespace}/${controllerOf(pod)?.name}` : undefined;
}

export function refOfKey(key: string): Required<ObjectRef> {
  const [kind = "", namespace = "", name = ""] = key.split(/[ /]/);
  return { kind, namespace, name };
}

const KUBELET_REMEDY = "check that the host is up and its kubelet runs (journalctl -u kubelet)";

/** What keeps the node itself from being back. `heard` is false while its status may be left from before. */
export function nodeTroubles(node: Node, version: string | undefined, heard: boolean): Finding[] {
  const ref = refTo("Node", node);
  const findings: Finding[] = [];
  if (!isReady(node)) {
    const { status = "missing", message } = conditionOf(node, "Ready") ?? {};
    const why = `its Ready condition is ${status}${message ? ` (${message.replace(/\.$/, "")})` : ""}`;
    findings.push(finding("error", "NodeNotReady", ref, why, KUBELET_REMEDY));
  } else if (!heard) {
    const why = "its kubelet has sent no heartbeat since the wait began, so Ready may be left from before";
    findings.push(finding("error", "NodeNotReady", ref, why, KUBELET_REMEDY));
  }
  const actual = kubeletVersionOf(node);
  if (version && !isAtVersion(actual, version)) {
    const why = `its kubelet is at ${actual || "an unknown version"}, not ${version}`;
    const remedy = "check that the upgrade installs that version and restarts the kubelet";
    findings.push(finding("error", "WrongVersion", ref, why, remedy));
  }
  return findings;
}

export function nodePodMissing(key: string, node: string): Finding {
  const ref = refOfKey(key);
  const remedy =
    ref.kind === "Pod"
      ? "check its manifest on the node, and the kubelet's log"
      : "check that the node still has the labels that it selects, and no taint that it does not tolerate";
  return finding(
    "error",
    "NoPodsCreated",
    ref,
    `it had a ready pod on ${node}, and has none there now`,
    remedy,
  );
}
