import { controllerTitle } from "../../admission/dry-run.ts";
import { limitRangeRefusal } from "../../admission/limit-range.ts";
import { standardOf, violationsOf } from "../../admission/pod-security.ts";
import { templateFor } from "../../admission/replacement.ts";
import { podFinding, type Finding, type Severity } from "../../findings/finding.ts";
import type { Objects, Pod, PodSpec } from "../../kube/objects.ts";
import { workloadOf } from "../../kube/pods.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import { groupBy } from "../../text.ts";
import type { Directory } from "../directory.ts";
import { surgeObjection, type Model, type Replica } from "../model.ts";
import { memo } from "../scheduler/memo.ts";
import type { Shape } from "../scheduler/shapes.ts";
import type { Trouble } from "../simulate/trouble.ts";
import { webhookFindings } from "./webhooks.ts";

type Refusal = [why: string, remedy: string];

const MORE_QUOTA = "raise the quota, or free some of it";

/** Pods that the roll evicts, and whose replacements admission would refuse. */
export function admissionFindings(model: Model, state: ClusterState, troubles: Trouble[]): Finding[] {
  const { directory, fleet, rolled } = model;
  const evicted = model.replicas.filter(
    ({ fate, home }) => fate === "moves" && rolled.has(fleet.nodes[home]?.metadata.name ?? ""),
  );
  const quotas = directory.quotas.copy();
  const byShape = new Map<Shape, { next?: PodSpec; refusal?: Refusal }>();
  const findings = evicted.flatMap((replica) => {
    const { pod, shape, healthy, workload } = replica;
    const { next, refusal } = memo(byShape, shape, () => {
      const spec = directory.replacementOf(pod);
      return { next: spec, refusal: spec && refusalOf(pod, spec, directory, state) };
    });
    const full = refusal || !quotas.cover(pod) ? undefined : quotas.whyNoRoom(pod, [next], true);
    const [why, remedy] = refusal ?? [full, MORE_QUOTA];
    if (!why) {
      quotas.replace(pod, next);
      return [];
    }
    // The roll waits only for workloads that were ready.
    const severity = healthy && workload ? "error" : "warning";
    return about(model, replica, severity, `the pod that replaces it would be refused: ${why}`, remedy);
  });

  const named = new Set(findings.map(({ object }) => `${object.namespace}/${object.name}`));
  const others = [...surgeFindings(model, evicted), ...webhookFindings(model, state, evicted, troubles)];
  return [...findings, ...others.filter(({ object }) => !named.has(`${object.namespace}/${object.name}`))];
}

function about(
  { fleet }: Model,
  { pod, home }: Replica,
  severity: Severity,
  message: string,
  remedy: string,
): Finding {
  return {
    ...podFinding(severity, "ReplacementRefused", pod, message, remedy),
    node: fleet.nodes[home]!.metadata.name,
  };
}

/** The API server's own answer counts where there is one: it knows of exemptions and policies that we do not. */
function refusalOf(pod: Pod, next: PodSpec, directory: Directory, state: ClusterState): Refusal | undefined {
  const answer = state.dryRuns?.get(controllerTitle(pod));
  const missing = directory.missingNeedOf(pod);
  // The API server admits a pod whose ConfigMap is missing. It is the kubelet that does not start it.
  if (missing)
    return [
      `its ${missing.kind} ${missing.name} does not exist`,
      "create it again, or take it out of the pod's template",
    ];
  if (answer === "") return undefined;
  const outOfRange = limitRangeRefusal(next, directory.limitRangesOf(pod));
  const incomplete = directory.quotas.whyIncomplete(pod, next);
  const refusals: (Refusal | undefined)[] = [
    podSecurityRefusal(pod, next, directory, state.serverVersion),
    outOfRange ? [outOfRange, "change the pod's resources in its template, or the LimitRange"] : undefined,
    incomplete
      ? [incomplete, "set it in the pod's template, or give it a default in a LimitRange"]
      : undefined,
    answer
      ? [`to a dry run, the API server says: ${answer}`, "fix the pod's template, or what refuses it"]
      : undefined,
  ];
  return refusals.find(Boolean);
}

function podSecurityRefusal(
  pod: Pod,
  next: PodSpec,
  directory: Directory,
  version?: string,
): Refusal | undefined {
  const { namespace = "default", annotations, labels } = pod.metadata;
  const standard = standardOf(directory.namespaceLabels(namespace), version);
  if (!standard) return undefined;
  const owner = directory.ownerOf(pod);
  const template = templateFor(pod, owner);
  const nextAnnotations = template ? template.metadata?.annotations : annotations;
  let faults = violationsOf(next, nextAnnotations, standard);

  // A setting that today's pod has and its own template lacks was added at admission, and will be again.
  const revision = (owner as Objects["StatefulSet"] | undefined)?.status?.updateRevision;
  const isCurrent =
    workloadOf(pod)?.kind !== "StatefulSet" ||
    (revision && revision === labels?.["controller-revision-hash"]);
  if (template && isCurrent) {
    const lasting = [
      ...violationsOf(pod.spec!, annotations, standard),
      ...violationsOf(next, nextAnnotations, { ...standard, level: "baseline" }),
    ];
    faults = faults.filter((fault) => lasting.includes(fault));
  }
  if (faults.length === 0) return undefined;
  return [
    `the namespace ${namespace} enforces the Pod Security level ${standard.level}, and the pod has ${faults.join(", ")}`,
    `make the pod's template meet that level, or lower the namespace's label pod-security.kubernetes.io/enforce`,
  ];
}

/** A surge's extra pod needs room in the quota beside the pod that it stands in for, and beside the node's other surges. */
function surgeFindings(model: Model, evicted: Replica[]): Finding[] {
  const { directory } = model;
  const covered = model.surge
    ? evicted.filter(({ pod, healthy }) => healthy && directory.quotas.cover(pod))
    : [];
  const extras = new Map<string, (PodSpec | undefined)[]>();
  const together = groupBy(covered, ({ workload, home }) => `${workload?.id} ${home}`);
  return [...together.values()].flatMap(([replica]) => {
    const { pod, home, budgets, workload, verdict } = replica;
    const isNeeded = budgets.some(({ hopeless }) => hopeless);
    const isLast = verdict.unwritten && workload?.ready === 1;
    const objection = surgeObjection(model, replica);
    if (!(isNeeded || isLast) || (objection && objection !== directory.whyNoExtraPod(pod))) return [];
    const others = memo(extras, `${home} ${pod.metadata.namespace}`, () => []);
    const extra = directory.replacementOf(pod);
    const why = directory.quotas.whyNoRoom(pod, [...others, extra]);
    if (why)
      return about(
        model,
        replica,
        isNeeded ? "error" : "warning",
        `the extra pod of its surge would be refused: ${why}`,
        MORE_QUOTA,
      );
    others.push(extra);
    return [];
  });
}
