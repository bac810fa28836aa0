import { controllerKindOf, controllerTitle } from "../../core/admission/dry-run.ts";
import { Unreadable } from "../../core/errors.ts";
import type { Pod } from "../../core/kube/objects.ts";
import { isActive } from "../../core/kube/pods.ts";
import { deprecatedApisIn } from "../../core/snapshot/extras.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { groupBy } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { unreadableScales } from "../gates/unreadable-scales.ts";
import { askAdmission } from "../shared/admission.ts";
import { readCluster } from "./read-cluster.ts";

/** Each dry run calls every admission webhook, so a large cluster gets a sample. */
const MOST_DRY_RUNS = 200;
const AT_ONCE = 10;
/** A webhook that hangs takes 10 s to fail. */
const DRY_RUN_SECONDS = 30;

/** The cluster, and what only a live API server can say of it. `nodes` are those that may be drained. */
export async function readForPlan(
  context: Context,
  { targetVersion, nodes }: { targetVersion?: string; nodes?: string[] },
): Promise<ClusterState> {
  const [state, mayCreate] = await Promise.all([
    targetVersion === undefined ? readCluster(context) : readWithMetrics(context),
    context.read.may({ verb: "create", kind: "Pod" }),
  ]);
  const findings = [...state.findings, ...(await unreadableScales(context, state.objects.Pod ?? []))];
  return { ...state, findings, dryRuns: mayCreate ? await dryRun(context, sample(state, nodes)) : undefined };
}

/** The cluster, with the deprecated APIs that the API server has been asked for. */
export async function readWithMetrics(context: Context): Promise<ClusterState> {
  const [state, metrics] = await Promise.all([
    readCluster(context),
    context.read.fetchText(["metrics"]).catch((error: unknown) => {
      if (!(error instanceof Unreadable)) throw error;
    }),
  ]);
  return metrics?.status === 200
    ? { ...state, deprecatedApis: deprecatedApisIn(metrics.text) }
    : { ...state, forbidden: [...(state.forbidden ?? []), "/metrics"] };
}

/** One pod of each controller, taken from the namespaces in turn. */
function sample({ objects, nodes }: ClusterState, chosen: string[] | undefined): Pod[] {
  const known = new Set(nodes.map(({ metadata }) => metadata.name));
  // A node may also be chosen by its address, which says nothing here.
  const names = chosen?.every((name) => known.has(name)) ? new Set(chosen) : known;
  const pods = objects.Pod?.filter(
    (pod) => names.has(pod.spec?.nodeName ?? "") && isActive(pod) && controllerKindOf(pod),
  );
  const distinct = new Map(pods?.map((pod) => [controllerTitle(pod), pod])).values();
  return [...groupBy(distinct, ({ metadata }) => metadata.namespace).values()]
    .flatMap((alike) => alike.map((pod, turn) => ({ pod, turn })))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, MOST_DRY_RUNS)
    .map(({ pod }) => pod);
}

async function dryRun(context: Context, pods: Pod[]): Promise<Map<string, string>> {
  const { clock } = context;
  const answers = new Map<string, string>();
  const [queue, until] = [pods.values(), clock.now() + 1000 * DRY_RUN_SECONDS];
  const work = async (): Promise<void> => {
    for (const pod of queue) {
      const answer = clock.now() < until ? await askAdmission(context, pod) : undefined;
      if (answer !== undefined) answers.set(controllerTitle(pod), answer);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return answers;
}
