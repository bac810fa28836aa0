import { covers, goesFreely, needsBudget, neverAllows, overlapFinding } from "../../core/drain/budgets.ts";
import { budgetFinding, deadNodeFinding, returnsFinding, type Diagnosis } from "../../core/drain/explain.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { isReady, pathOf, type Budget, type Deployment, type Pod } from "../../core/kube/objects.ts";
import {
  controllerOf,
  CORDON_TAINT,
  isActive,
  isFinished,
  isHealthy,
  tolerates,
} from "../../core/kube/pods.ts";
import type { Context } from "../../ports.ts";
import { diagnose } from "./diagnoses.ts";
import type { DrainArgs, Survey, Target } from "./survey.ts";
import { declined, deploymentNameOf, podsOfQuery, weighSurge } from "./weigh-surge.ts";

/** Whether fail_fast stops at this. */
export function isHopeless({ code }: Finding, { fail_fast, accept }: DrainArgs): boolean {
  return fail_fast && (code === "BudgetNeverAllows" || code === "BudgetOverlap") && !accept?.includes(code);
}

export interface PodForecast {
  pod: Pod;
  /** Errors block the pod. */
  findings: Finding[];
  note: string;
}

interface SurgeForecast {
  surged?: Deployment;
  findings: Finding[];
}

function once<T>(known: Map<string, Promise<T>>, key: string, compute: () => Promise<T>): Promise<T> {
  const promise = known.get(key) ?? compute();
  known.set(key, promise);
  return promise;
}

/** What would become of each pod that should go, worked out by reading alone. */
export async function forecast(
  context: Context,
  survey: Survey,
  { node, pods }: Target,
): Promise<PodForecast[]> {
  const { policy, args, optional } = survey;
  const diagnoses = new Map<string, Promise<Diagnosis>>();
  const surges = new Map<string, Promise<SurgeForecast>>();
  const budgets = [...(survey.budgets?.items.values() ?? [])];

  async function forecastSurge(namespace: string | undefined, name: string): Promise<SurgeForecast> {
    const deployment = await context.read.get("Deployment", { namespace, name });
    if (!deployment) return { findings: [] };
    const own = await context.read.list("Pod", podsOfQuery(deployment), (pod) =>
      deploymentNameOf(pod) === name ? pod : undefined,
    );
    const verdict = await weighSurge(context, survey, deployment, own);
    if (verdict.action === "decline") return { findings: [declined(deployment, verdict.reason)] };
    return { findings: [], surged: verdict.action === "surge" ? deployment : undefined };
  }

  async function budgetObstacle(
    pod: Pod,
    covering: Budget[],
    isSurged: boolean,
  ): Promise<Finding | undefined> {
    const [budget, second] = covering;
    if (second) return overlapFinding(pod, covering);
    if (!budget) return undefined;
    const diagnosis = await once(diagnoses, budget.metadata.uid, () =>
      diagnose(context, budget, optional, !args.surge),
    );
    const { sums } = diagnosis;
    const hasRoom = sums.healthy + (isSurged ? 1 : 0) > sums.needed && (isSurged || !neverAllows(sums));
    return hasRoom || goesFreely(pod, sums) ? undefined : budgetFinding(pod, diagnosis);
  }

  async function forecastOf(pod: Pod): Promise<PodForecast> {
    const { namespace } = pod.metadata;
    const name = args.surge && isHealthy(pod) && deploymentNameOf(pod);
    const surge = name
      ? await once(surges, pathOf({ namespace, name }), () => forecastSurge(namespace, name))
      : undefined;
    const covering = needsBudget(pod) ? budgets.filter((budget) => covers(budget, pod)) : [];
    const couldReturn = isActive(pod) && controllerOf(pod) && tolerates(pod.spec, CORDON_TAINT);
    const findings = [
      await budgetObstacle(pod, covering, Boolean(surge?.surged)),
      !isReady(node) && !isFinished(pod) && policy.gracePeriod !== 0 && deadNodeFinding(pod, node),
      couldReturn && {
        ...returnsFinding(pod, "it tolerates the cordon, so it may be put back here"),
        severity: "warning" as const,
      },
      ...(surge?.findings ?? []),
    ].filter((one) => typeof one === "object");
    const notes = [
      surge?.surged && `after Deployment ${pathOf(surge.surged.metadata)} has an extra replica`,
      covering[0] && `in its turn under PodDisruptionBudget ${pathOf(covering[0].metadata)}`,
    ];
    return { pod, findings: accepting(findings, args.accept), note: notes.filter(Boolean).join(", ") };
  }

  const going = [...pods.items.values()].filter((pod) => survey.judge(pod).action === "remove");
  return Promise.all(going.map(forecastOf));
}

export function isBlocked({ findings }: PodForecast): boolean {
  return findings.some(isError);
}
