import { InputError } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { kubeletVersionOf, type Node } from "../kube/objects.ts";
import { parseVersion } from "../kube/version.ts";
import { didYouMean } from "../nearest.ts";
import { listed } from "../text.ts";
import { ETCD, needsBetween, type Needs } from "./releases.ts";
import type { Fact, Survey } from "./survey.ts";

/** By these names a user accepts a finding, and an upgrade says that it fixes one. */
export const CAUSES = [
  "cgroup-v1",
  "kubelet-flags",
  "kubeadm-flags",
  "feature-gates",
  "runtime",
  "etcd",
  "certificates",
] as const;

type Cause = (typeof CAUSES)[number];

/** Without a remedy, it could not be checked. */
interface Problem {
  cause: Cause;
  message: string;
  remedy?: string;
}

interface Subject {
  node: Node;
  program: Fact["program"];
  target: string;
  /** All that the target needs, and the part of it that the node's present version does not. */
  needs: Needs[];
  newNeeds: Needs[];
  now: number;
  facts: (kind: Fact["kind"]) => Fact[];
}

/** The numbers of "1.7.24" or "v1.33.7+k3s3", with the distribution's revision last. */
function numbersOf(version: string): number[] {
  const revision = /\+(?:k3s|rke2r)(\d+)/.exec(version)?.[1] ?? "0";
  const [major = 0, minor = 0, patch = 0] = (/\d+(\.\d+)*/.exec(version)?.[0] ?? "").split(".").map(Number);
  return [major, minor, patch, Number(revision)];
}

function isBefore(version: string, other: string): boolean {
  const theirs = numbersOf(other);
  const differences = numbersOf(version).map((number, at) => number - theirs[at]!);
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

function cgroups({ needs, newNeeds, facts, program, target }: Subject): Problem[] {
  const cause = "cgroup-v1";
  const version = facts("cgroup")[0]?.value;
  const setting = facts("switch").findLast(({ value }) => value.startsWith("failCgroupV1="));
  if (setting?.value === "failCgroupV1=false" || !needs.some(({ cgroupV2 }) => cgroupV2)) return [];
  if (!version && newNeeds.some(({ cgroupV2 }) => cgroupV2))
    return [{ cause, message: "its mount table does not show its cgroup version" }];
  if (version !== "1") return [];
  const allow =
    program === "kubelet"
      ? "set failCgroupV1: false in the kubelet's configuration (with kubeadm, also in the ConfigMap kubelet-config)"
      : "add fail-cgroupv1=false to kubelet-arg";
  const message = `it uses cgroup v1, on which the kubelet of ${target} does not start`;
  return [{ cause, message, remedy: `boot it with cgroup v2, or ${allow}` }];
}

function flags({ needs, facts }: Subject): Problem[] {
  return facts("flag").flatMap(({ value, file }) => {
    const name = value.replaceAll("_", "-");
    const release = needs.find(({ removedFlags }) => removedFlags.has(name));
    if (!release) return [];
    const isKubeadms = file.endsWith("/kubeadm-flags.env") && release.kubeadmRemoves === name;
    return {
      cause: isKubeadms ? "kubeadm-flags" : "kubelet-flags",
      message: `${file} gives the kubelet --${name}, which 1.${release.minor} has removed`,
      remedy: `remove the flag${isKubeadms ? ", as kubeadm upgrade does" : ""}`,
    };
  });
}

function featureGates({ needs, facts }: Subject): Problem[] {
  return facts("switch").flatMap(({ value, file }) => {
    const [name = "", isOn] = value.split("=");
    const removed = needs.find(({ removedGates }) => removedGates.has(name));
    const locked = needs.find((one) => (isOn === "true" ? one.lockedOff : one.lockedOn).has(name));
    if (!removed && !locked) return [];
    const why = removed ? `1.${removed.minor} has removed` : `1.${locked?.minor} no longer allows`;
    const where = file.includes("/manifests/") ? " there, and from the ConfigMap kubeadm-config" : "";
    return {
      cause: "feature-gates",
      message: `${file} sets the feature gate ${value}, which ${why}`,
      remedy: `remove the gate${where}`,
    };
  });
}

function runtime({ node, needs, newNeeds, program, target }: Subject): Problem[] {
  const cause = "runtime";
  const [name = "", version] = node.status?.nodeInfo?.containerRuntimeVersion?.split("://") ?? [];
  if (!version)
    return newNeeds.some(({ runtimes }) => runtimes)
      ? [{ cause, message: "it does not report its container runtime" }]
      : [];
  // K3s and RKE2 bring a containerd of their own.
  if (program !== "kubelet" && version.includes("k3s")) return [];
  const least = needs.findLast(({ runtimes }) => runtimes?.[name])?.runtimes?.[name];
  if (!least || !isBefore(version, least)) return [];
  const message = `it runs ${name} ${version}, and ${target} needs ${least} or later`;
  return [{ cause, message, remedy: `upgrade ${name} first` }];
}

function etcd({ node, program, target, facts }: Subject): Problem[] {
  if (program !== "k3s" && program !== "rke2") return [];
  const isMember = "node-role.kubernetes.io/etcd" in (node.metadata.labels ?? {});
  if (!isMember || isBefore(target, ETCD.firstWithNext[program])) return [];
  const present = kubeletVersionOf(node) ?? "";
  const safe = ETCD.firstSafe.map((one) => `v${one}+${program === "k3s" ? "k3s3" : "rke2r3"}`);
  const step = safe.find((one) => numbersOf(one)[1]! >= numbersOf(present)[1]!);
  // An RKE2 node may report another revision than it runs, so its etcd is asked first.
  const running = facts("etcd")[0]?.value;
  if (!step || !(running ? isBefore(running, ETCD.safe) : isBefore(present, step))) return [];
  return [
    {
      cause: "etcd",
      message: `${target} brings etcd ${ETCD.next}, which is safe only after etcd ${ETCD.safe}, and ${present} has an older one`,
      remedy: `first upgrade every server to ${step}`,
    },
  ];
}

/** K3s and RKE2 renew theirs when they start, so the survey reads none. */
function certificates({ facts, now }: Subject): Problem[] {
  return facts("certificate").flatMap(({ value, file }) => {
    if (Date.parse(value) > now) return [];
    const remedy = file.endsWith("/ca.crt")
      ? "rotate the certificate authority"
      : /\/kubelet(\.conf|\/)/.test(file)
        ? "give the kubelet a new kubeconfig, such as from kubeadm kubeconfig user"
        : "renew it, such as with kubeadm certs renew all";
    return { cause: "certificates", message: `the certificate in ${file} expired at ${value}`, remedy };
  });
}

function unread({ facts, newNeeds }: Subject): Problem[] {
  const cause = "kubelet-flags";
  const files = facts("unread").map(({ file }) => file);
  if (files.length > 0) return [{ cause, message: `${listed(files)} could not be read` }];
  const isLacking = facts("read").length === 0 && newNeeds.length > 0;
  return isLacking ? [{ cause, message: "the kubelet's settings were not found on its host" }] : [];
}

const RULES = [cgroups, flags, featureGates, runtime, etcd, certificates, unread];

function findingOf(node: Node, target: string, { cause, message, remedy }: Problem): Finding {
  const object = { kind: "Node", name: node.metadata.name };
  if (!remedy)
    return finding("warning", "NotChecked", object, `${message}, so it may not start at ${target}`, "");
  const consent = { add: "accept", item: `WillNotStart:${cause}` };
  return { ...finding("error", "WillNotStart", object, message, [`${remedy}; or `, consent]), cause };
}

/** What would keep the node from starting or rejoining at the target. A host without a shell has no survey. */
export function startFindings(
  node: Node,
  survey: Partial<Survey> | undefined,
  target: string | undefined,
  now: number,
): Finding[] {
  const minor = parseVersion(target ?? "")?.minor;
  if (!target || minor === undefined) return [];
  const { facts = [], fixes = [] } = survey ?? {};
  const unknown = fixes.find((fix) => !CAUSES.some((cause) => cause === fix));
  if (unknown !== undefined)
    throw new InputError(
      `slipway_upgrade_fixes takes some of ${CAUSES.join(", ")}, and not ${JSON.stringify(unknown)}${didYouMean(unknown, CAUSES)}`,
    );
  const present = kubeletVersionOf(node) ?? "";
  const program = (["k3s", "rke2"] as const).find((one) => present.includes(`+${one}`)) ?? "kubelet";
  const subject: Subject = {
    node,
    program,
    target,
    needs: needsBetween(0, minor),
    newNeeds: needsBetween(parseVersion(present)?.minor ?? 0, minor),
    now,
    facts: (kind) => facts.filter((one) => one.kind === kind && [program, "host"].includes(one.program)),
  };
  return RULES.flatMap((rule) => rule(subject))
    .filter(({ cause }) => !fixes.includes(cause))
    .map((problem) => findingOf(node, target, problem));
}
