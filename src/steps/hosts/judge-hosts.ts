import type { Finding } from "../../core/findings/finding.ts";
import type { Survey } from "../../core/hosts/survey.ts";
import { startFindings } from "../../core/hosts/will-start.ts";
import type { Node } from "../../core/kube/objects.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { unseenVolumes } from "../../core/storage/mounts/findings.ts";
import { podsOn, type Context } from "../../ports.ts";

/** The part of check_host's report that is judged here. */
interface Checked {
  survey?: Partial<Survey>;
  /** Whether its mount table has any mount of a kubelet. Unset where no table was read. */
  shows_volumes?: boolean;
}

/** Before the first write: would each node start at the target, and can its mount table be believed? */
export async function judgeHosts(
  context: Context,
  members: { host: Checked; node: Node }[],
  state: ClusterState,
  target: string | undefined,
): Promise<Finding[]> {
  const busy = new Set(state.objects.Pod?.map(({ spec }) => spec?.nodeName));
  const doubtful = members
    .filter(({ host, node }) => host.shows_volumes === false && busy.has(node.metadata.name))
    .map(({ node }) => node.metadata.name);
  // The plan's pods and volumes lack most of their fields, so these are read whole.
  const volumes =
    doubtful.length > 0 && state.objects.PersistentVolume?.length
      ? await context.read.list("PersistentVolume")
      : [];
  const unseen = doubtful.map(async (name) =>
    unseenVolumes(name, await context.read.list("Pod", podsOn(name)), volumes),
  );
  return [
    ...(await Promise.all(unseen)).flat(),
    ...members.flatMap(({ host, node }) => startFindings(node, host.survey, target, context.clock.now())),
  ];
}
