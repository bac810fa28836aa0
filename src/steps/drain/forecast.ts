import { judgePod } from "../../core/drain/judge.ts";
import { accepting, isAccepted, isError, type Finding } from "../../core/findings/finding.ts";
import { pathOf, type Deployment, type Pod } from "../../core/kube/objects.ts";
import { isHealthy } from "../../core/kube/pods.ts";
import type { Context } from "../../ports.ts";
import { whyNoExtraPod } from "../shared/admission.ts";
import type { DrainArgs, Survey, Target } from "./survey.ts";
import { contested, declined, deploymentNameOf, podsOfQuery, roomFor, weighSurge } from "./weigh-surge.ts";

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

async function forecastSurge(
  context: Context,
  survey: Survey,
  namespace: string | undefined,
  name: string,
): Promise<SurgeForecast> {
  const deployment = await context.read.get("Deployment", { namespace, name });
  if (!deployment) return { findings: [] };
  const own = await context.read.list("Pod", podsOfQuery(deployment), (pod) =>
    deploymentNameOf(pod) === name ? pod : undefined,
  );
  const verdict = await weighSurge(context, survey, deployment, own);
  if (verdict.action === "none") return { findings: [] };
  const without = (objection: string): SurgeForecast => ({
    objection,
    findings: [declined(deployment, objection)],
  });
  if (verdict.action === "decline") return without(verdict.reason);

  // A real surge learns these from the ReplicaSet and the scheduler.
  const rivals = survey.targets
    .flatMap(({ pods }) => [...pods.items.values()])
    .filter(
      (pod) =>
        survey.filter(pod).action === "remove" &&
        !own.some(({ metadata }) => metadata.uid === pod.metadata.uid),
    );
  const [refusal, room] = await Promise.all([
    whyNoExtraPod(context, own[0]!, deployment),
    roomFor(context, own[0]!, deployment.spec?.template.spec, verdict.nodes, rivals),
  ]);
  if (refusal || room === "none")
    return without(refusal ?? "it has nowhere to land, as no other node has room");
  return { findings: room === "contested" ? [contested(deployment)] : [], surged: deployment };
}

/** What would become of each pod that should go, worked out by reading alone. */
export async function forecast(context: Context, survey: Survey, { pods }: Target): Promise<PodForecast[]> {
  const { policy, args, held } = survey;
  const surges = new Map<string, Promise<SurgeForecast>>();

  function surgeFor(pod: Pod): Promise<SurgeForecast> | undefined {
    const name = args.surge && isHealthy(pod) && deploymentNameOf(pod);
    if (!name) return undefined;
    const { namespace } = pod.metadata;
    const key = pathOf({ namespace, name });
    if (!surges.has(key)) surges.set(key, forecastSurge(context, survey, namespace, name));
    return surges.get(key);
  }

  async function forecastOf(pod: Pod): Promise<PodForecast> {
    const [around, surge] = await Promise.all([held.reader.read(context, pod), surgeFor(pod)]);
    const { findings, reason } = judgePod(pod, policy, { ...around, surgeDeclined: surge?.objection });
    const surged = surge?.surged;
    const notes = [surged && `after Deployment ${pathOf(surged.metadata)} has an extra replica`, reason];
    return {
      pod,
      findings: accepting([...findings, ...(surge?.findings ?? [])], args.accept),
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
