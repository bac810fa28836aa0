import { finding, type Finding, type Severity } from "../../findings/finding.ts";
import { isReady, kubeletVersionOf, refTo, type Node, type ObjectRef } from "../../kube/objects.ts";
import { isOut } from "../../roll/node-record.ts";
import { isAtVersion, parseVersion } from "../../kube/version.ts";
import type { Terms } from "../model.ts";
import { isControlPlane } from "../simulate/waves.ts";

const SERVER: ObjectRef = { kind: "Cluster", name: "API" };

function about(
  node: Node,
  ...[severity, code, message, remedy]: [Severity, Finding["code"], string, string]
): Finding {
  return { ...finding(severity, code, refTo("Node", node), message, remedy), node: node.metadata.name };
}

export function nodeFindings(nodes: Node[], { rolled, inProgress }: Terms): Finding[] {
  return nodes.flatMap((node) => {
    const { name } = node.metadata;
    const findings: Finding[] = [];
    if (inProgress.has(name)) return findings;
    if (!isReady(node))
      findings.push(
        rolled.has(name)
          ? about(
              node,
              "error",
              "NodeNotReady",
              "it is not Ready, so its pods cannot terminate",
              "mend it, or leave it out of the roll",
            )
          : about(
              node,
              "warning",
              "NodeNotReady",
              "it is not Ready, so no pod can land on it",
              "mend it, or do without its room",
            ),
      );
    if (node.spec?.unschedulable && !isOut(node)) {
      const fate = rolled.has(name) ? "it is upgraded, stays cordoned and takes no pod" : "it takes no pod";
      findings.push(
        about(
          node,
          "warning",
          "ForeignCordon",
          `it was cordoned before this roll: ${fate}`,
          "uncordon it when its owner is done",
        ),
      );
    }
    return findings;
  });
}

/** How many minor versions a kubelet may be behind the API server. */
function mayLag(kubeletMinor: number): number {
  return kubeletMinor < 25 ? 2 : 3;
}

/** Kubernetes' version skew policy, before and after the roll. */
export function skewFindings(
  nodes: Node[],
  { rolled }: Terms,
  serverVersion?: string,
  targetVersion?: string,
): Finding[] {
  const server = parseVersion(serverVersion ?? "");
  const target = parseVersion(targetVersion ?? "");
  if (!server) {
    const message = "the API server's version is not known, so target_version was not checked against it";
    return target
      ? [finding("warning", "NotChecked", SERVER, message, "plan from slipway snapshot, or from the cluster")]
      : [];
  }
  const controlPlane = nodes.filter(isControlPlane);
  const raisesServer =
    controlPlane.some(({ metadata }) => rolled.has(metadata.name)) &&
    controlPlane.every(
      (node) => rolled.has(node.metadata.name) || isAtVersion(kubeletVersionOf(node), targetVersion ?? ""),
    );
  const ahead = target ? target.minor - server.minor + 1000 * (target.major - server.major) : 0;
  const serverAfter = server.minor + (raisesServer && ahead === 1 ? 1 : 0);
  const now = `the API server is at ${serverVersion}`;

  const findings: Finding[] = [];
  const say = (severity: Severity, message: string, remedy: string): void => {
    if (rolled.size > 0) findings.push(finding(severity, "VersionSkew", SERVER, message, remedy));
  };
  if (raisesServer && ahead === 1)
    say(
      "warning",
      `${now}, and no kubelet may be newer`,
      `see that the control-plane nodes' tasks take it to ${targetVersion} first`,
    );
  else if (raisesServer && ahead > 1)
    say(
      "error",
      `${now}, and may not skip a minor version on its way to ${targetVersion}`,
      `upgrade to ${server.major}.${server.minor + 1} first`,
    );
  else if (ahead > 0)
    say(
      "error",
      `${now}, and a kubelet at ${targetVersion} would be newer`,
      "upgrade the control plane first",
    );
  else if (target && -ahead > mayLag(target.minor))
    say(
      "error",
      `${now}, and a kubelet at ${targetVersion} would be too far behind`,
      "choose a newer target_version",
    );

  for (const node of nodes) {
    const version = kubeletVersionOf(node);
    const minor = parseVersion(version ?? "")?.minor;
    if (minor === undefined) continue;
    const warn = (message: string, remedy: string): number =>
      findings.push(about(node, "warning", "VersionSkew", `its kubelet, at ${version}, ${message}`, remedy));
    if (minor > server.minor)
      warn(`is newer than the API server, at ${serverVersion}`, "upgrade the control plane");
    else if (serverAfter - minor > mayLag(minor))
      warn(
        `is too far behind an API server at ${server.major}.${serverAfter}`,
        "upgrade it before the control plane goes further",
      );
    else if (target && minor > target.minor && rolled.has(node.metadata.name))
      warn(`would go back to ${targetVersion}`, "check target_version");
  }
  return findings;
}
