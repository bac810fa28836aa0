import { neverAllows, type Tally } from "../../core/drain/budgets.ts";
import { unwrittenBudgetOf } from "../../core/drain/unwritten.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import { judgePod } from "../../core/drain/judge.ts";
import { accepting, isAccepted, isError, type Finding } from "../../core/findings/finding.ts";
import { pathOf, type Deployment, type Pod } from "../../core/kube/objects.ts";
import { isHealthy, isSurged, workloadOf } from "../../core/kube/pods.ts";
import type { Context } from "../../ports.ts";
import { whyNoExtraPod } from "../shared/admission.ts";
import type { DrainArgs, Survey, Target } from "./survey.ts";
import { contested, declined, hostsFor, roomFor, unweighedPeers, whyNoSurge } from "./weigh-surge.ts";

/** Whether fail_fast stops at this. */
export function isHopeless(one: Finding, { fail_fast, accept }: DrainArgs): boolean {
  return (
    fail_fast &&
    (one.code === "BudgetNeverAllows" || one.code === "BudgetOverlap") &&
    !isAccepted(one, accept)
  );
}

export interface PodForecast {
  pod: Pod;
  /** Errors block the pod. */
  findings: Finding[];
  note: string;
  surged?: Deployment;
}

interface SurgeForecast {
  surged?: Deployment;
  objection?: string;
  findings: Finding[];
}

/** `pod` is the first of its Deployment on the node. */
async function forecastSurge(
  context: Context,
  survey: Survey,
  pod: Pod,
  tallies: Tally[],
): Promise<SurgeForecast> {
  const ref = workloadOf(pod)!;
  const deployment = await context.read.get("Deployment", ref);
  if (!deployment) return { findings: [] };
  const query = { namespace: ref.namespace, labelSelector: formatSelector(deployment.spec?.selector ?? {}) };
  const own = await context.read.list("Pod", query, (one) =>
    workloadOf(one)?.name === ref.name ? one : undefined,
  );
  const isAlone =
    own.filter(isHealthy).length < 2 && unwrittenBudgetOf(pod, survey.policy, tallies.length > 0);
  const isRequired = tallies.some(neverAllows);
  if (!isAlone && !isRequired) return { findings: [] };
  const without = (objection: string): SurgeForecast => ({ objection, findings: [declined(ref, objection)] });
  const objection = await whyNoSurge(context, survey, pod, deployment);
  if (objection) return without(objection);

  // A real surge learns these from the ReplicaSet and the scheduler.
  const rivals = survey.targets
    .flatMap(({ pods }) => [...pods.items.values()])
    .filter(
      (pod) =>
        survey.filter(pod).action === "remove" &&
        // Pods without a budget leave the room to a successor that a budget needs.
        (!isRequired || survey.held.reader.budgetsOf(pod)?.length) &&
        !own.some(({ metadata }) => metadata.uid === pod.metadata.uid),
    );
  const hosts = (await hostsFor(context, survey, pod)) ?? [];
  const [refusal, room] = await Promise.all([
    whyNoExtraPod(context, pod, deployment),
    roomFor(context, pod, deployment.spec?.template.spec, hosts, rivals),
  ]);
  if (refusal || room === "none")
    return without(refusal ?? "it has nowhere to land, as no other node has room");
  const findings = [
    ...(room === "contested" ? [contested(deployment)] : []),
    ...(isRequired ? unweighedPeers(deployment) : []),
  ];
  return { findings, surged: deployment };
}

/** What would become of each pod that should go, worked out by reading alone. */
export async function forecast(context: Context, survey: Survey, { pods }: Target): Promise<PodForecast[]> {
  const { policy, args, held } = survey;
  const surges = new Map<string, Promise<SurgeForecast>>();

  // Earlier waves change what a budget allows. The roll's plan has followed that, and today's cluster does not show it.
  const isKnown = (one: Finding): boolean =>
    !survey.isRehearsal || !isError(one) || !["BudgetExhausted", "BudgetNeverAllows"].includes(one.code);

  function surgeFor(pod: Pod, tallies: Tally[]): Promise<SurgeForecast> | undefined {
    const ref = workloadOf(pod);
    if (!args.surge || !isHealthy(pod) || isSurged(pod) || ref?.kind !== "Deployment") return undefined;
    const key = pathOf(ref);
    if (!surges.has(key)) surges.set(key, forecastSurge(context, survey, pod, tallies));
    return surges.get(key);
  }

  async function forecastOf(pod: Pod): Promise<PodForecast> {
    const around = await held.reader.read(context, pod);
    const surge = await surgeFor(pod, around.budgetsOf(pod) ?? []);
    const { findings, reason, unwritten } = judgePod(pod, policy, {
      ...around,
      surgeDeclined: surge?.objection,
    });
    const surged = surge?.surged;
    const notes = [
      surged && `after Deployment ${pathOf(surged.metadata)} has an extra replica`,
      unwritten === "oneAtATime" && "one member at a time",
      reason,
    ];
    return {
      pod,
      findings: accepting([...findings.filter(isKnown), ...(surge?.findings ?? [])], args.accept),
      note: notes.filter(Boolean).join(", "),
      surged,
    };
  }

  const going = [...pods.items.values()].filter((pod) => survey.filter(pod).action === "remove");
  return Promise.all(going.map(forecastOf));
}

export function isBlocked({ findings }: PodForecast): boolean {
  return findings.some(isError);
}
