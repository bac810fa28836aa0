import { finding, nodeFinding, type Finding, type Severity } from "../../findings/finding.ts";
import { isReady, kubeletVersionOf, type Node, type ObjectRef } from "../../kube/objects.ts";
import { isOut } from "../../roll/node-record.ts";
import { parseVersion } from "../../kube/version.ts";
import type { Remedy } from "../../findings/remedy.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import { listed } from "../../text.ts";
import type { Terms } from "../model.ts";
import { isControlPlane } from "../../kube/node-roles.ts";

const SERVER: ObjectRef = { kind: "Kubernetes", name: "API" };
const TARGET = { option: "target_version" };

function about(
  node: Node,
  ...[severity, code, message, remedy]: [Severity, Finding["code"], string, Remedy]
): Finding {
  return { ...nodeFinding(severity, code, node, message, remedy), node: node.metadata.name };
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
              "fix it, or leave it out of the roll",
            )
          : about(
              node,
              "warning",
              "NodeNotReady",
              "it is not Ready, so no pod can land on it",
              "fix it, or do without its room",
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
  { rolled }: Pick<Terms, "rolled">,
  serverVersion?: string,
  targetVersion = "",
): Finding[] {
  const server = parseVersion(serverVersion ?? "");
  const target = parseVersion(targetVersion);
  const isRolled = ({ metadata }: Node): boolean => rolled.has(metadata.name);
  const minorOf = (node: Node): number => parseVersion(kubeletVersionOf(node) ?? "")?.minor ?? NaN;
  const goingBack = target ? nodes.filter((node) => isRolled(node) && minorOf(node) > target.minor) : [];

  const findings: Finding[] = [];
  const say = (severity: Severity, message: string, remedy: Remedy): void => {
    if (rolled.size > 0) findings.push(finding(severity, "VersionSkew", SERVER, message, remedy));
  };
  if (goingBack.length > 0)
    say(
      "error",
      `${targetVersion} is a downgrade for ${listed(goingBack.map(({ metadata }) => metadata.name))}, and Kubernetes does not support going back a minor version`,
      ["correct ", TARGET],
    );
  if (!server) {
    const message = "the API server's version is not known, so the target version was not checked against it";
    const remedy = "plan from slipway snapshot, or from the cluster";
    return target ? [...findings, finding("warning", "NotChecked", SERVER, message, remedy)] : findings;
  }

  // Workers may pass today's API server only once every control-plane node has. Those may go one run at a time.
  const controlPlane = nodes.filter(isControlPlane);
  const leftBehind = controlPlane.filter(
    (node) => !isRolled(node) && !(target && minorOf(node) >= target.minor),
  );
  const raisesServer =
    controlPlane.some(isRolled) && (leftBehind.length === 0 || nodes.filter(isRolled).every(isControlPlane));
  const ahead = target ? target.minor - server.minor + 1000 * (target.major - server.major) : 0;
  const serverAfter = server.minor + (raisesServer && ahead === 1 ? 1 : 0);
  const now = `the API server is at ${serverVersion}`;

  if (raisesServer && ahead === 1)
    say(
      "warning",
      `${now}, and no kubelet may be newer`,
      `make sure that the control-plane nodes' tasks upgrade it to ${targetVersion} first`,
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
  else if (target && -ahead > mayLag(target.minor) && goingBack.length === 0)
    say("error", `${now}, and a kubelet at ${targetVersion} would be too far behind`, [
      "choose a newer ",
      TARGET,
    ]);

  for (const node of nodes) {
    const minor = minorOf(node);
    const warn = (message: string, remedy: Remedy): number =>
      findings.push(
        about(
          node,
          "warning",
          "VersionSkew",
          `its kubelet, at ${kubeletVersionOf(node)}, ${message}`,
          remedy,
        ),
      );
    if (minor > server.minor)
      warn(`is newer than the API server, at ${serverVersion}`, "upgrade the control plane");
    else if (serverAfter - minor > mayLag(minor))
      warn(
        `is too far behind an API server at ${server.major}.${serverAfter}`,
        "upgrade it before the control plane goes further",
      );
    else if (target && minor > target.minor && isRolled(node))
      warn(`would go back to ${targetVersion}`, ["check ", TARGET]);
  }
  return findings;
}

/** APIs that something still calls, and that the target version no longer serves. */
export function removedApiFindings(
  { deprecatedApis = [], serverVersion, forbidden }: ClusterState,
  targetVersion = "",
): Finding[] {
  const target = parseVersion(targetVersion);
  const server = parseVersion(serverVersion ?? "");
  if (!target) return [];
  if (forbidden?.includes("/metrics") && target.minor > (server?.minor ?? 0)) {
    const message = "this account may not read /metrics, so calls to removed APIs were not looked for";
    return [finding("warning", "Forbidden", SERVER, message, "grant get on the non-resource URL /metrics")];
  }
  return deprecatedApis.flatMap(({ group, version, resource, removedIn }) => {
    const removal = parseVersion(removedIn)?.minor ?? Infinity;
    // An API server that still serves it after its date loses nothing by this roll.
    if (removal > target.minor || (server && server.minor >= target.minor)) return [];
    const apiVersion = group ? `${group}/${version}` : version;
    return finding(
      "warning",
      "RemovedApi",
      { kind: "API", name: [resource, version, group].filter(Boolean).join(".") },
      `something has asked for ${resource} in ${apiVersion} since the API server started, and Kubernetes ${removedIn} removes that API`,
      "find the caller in the audit log (annotation k8s.io/deprecated), and move it to the newer API first",
    );
  });
}
