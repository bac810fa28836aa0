import { hasStatus } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { pathOf, type Pod } from "../../core/kube/objects.ts";
import { isActive, workloadOf } from "../../core/kube/pods.ts";
import { groupBy } from "../../core/text.ts";
import { builtInKindOf } from "../../core/workloads/state.ts";
import type { Context } from "../../ports.ts";
import { ScaleReader } from "../workloads/read-scalable.ts";

/** An error for each pod whose workload a roll could not wait for, as the account may not read its scale. */
export async function unreadableScales(context: Context, pods: Pod[]): Promise<Finding[]> {
  const owned = pods.flatMap((pod) => {
    const [owner, node] = [workloadOf(pod), pod.spec?.nodeName];
    return owner && node && isActive(pod) && !builtInKindOf(owner) ? [{ owner, node }] : [];
  });
  const scales = new ScaleReader(true);
  // Permissions go by kind and namespace, so one workload answers for those alike.
  const groups = groupBy(owned, ({ owner }) => `${owner.apiVersion} ${owner.kind} ${owner.namespace}`);
  const found = await Promise.all(
    [...groups.values()].map(async (alike) => {
      try {
        await scales.read(context, alike[0].owner);
        return [];
      } catch (error) {
        if (!hasStatus(error, 403)) throw error;
        return [...new Map(alike.map((one) => [`${one.owner.name} ${one.node}`, one])).values()];
      }
    }),
  );
  return found.flat().map(({ owner: { apiVersion, ...object }, node }) => {
    const message = `this account may not read its scale (${apiVersion}), so nothing would show that it is back`;
    const remedy = [
      "grant get on that scale subresource. To go on without waiting for it, ",
      { add: "accept", item: `Forbidden:${pathOf(object)}` },
    ];
    return { ...finding("error", "Forbidden", object, message, remedy), node };
  });
}
