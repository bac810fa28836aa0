import { hearsOfNewPods, isAskedAbout } from "../../admission/webhooks.ts";
import { podFinding, type Finding } from "../../findings/finding.ts";
import type { Remedy } from "../../findings/remedy.ts";
import { pathOf, type Webhook } from "../../kube/objects.ts";
import { matches } from "../../kube/selector.ts";
import { webhookKinds } from "../../snapshot/extras.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import type { Model, Replica } from "../model.ts";
import type { Trouble } from "../simulate/trouble.ts";

/** A fail-closed webhook on new pods, and the ready pods that answer for it. */
interface Served {
  webhook: Webhook;
  title: string;
  service: string;
  backends: Replica[];
  /** Services were read, and its own is not among them. */
  isGone: boolean;
}

/** A drain that leaves a webhook with no ready pod. */
interface Outage extends Served {
  node: number;
  replica: Replica;
  canSurge: boolean;
}

function servedWebhooks({ directory, replicas }: Model, { objects }: ClusterState): Served[] {
  return webhookKinds.flatMap((kind) =>
    (objects[kind] ?? []).flatMap(({ metadata, webhooks = [] }) =>
      (webhooks as Webhook[]).filter(hearsOfNewPods).flatMap((webhook) => {
        const address = webhook.clientConfig.service!;
        const service = directory.get("Service", address);
        const isGone = !service && objects.Service !== undefined;
        const matchLabels = service?.spec?.selector ?? {};
        // Without a selector, what answers is not a pod that we can find.
        if (Object.keys(matchLabels).length === 0 && !isGone) return [];
        const backends = (isGone ? [] : replicas).filter(
          ({ pod: { metadata: pod }, healthy }) =>
            healthy && pod.namespace === address.namespace && matches({ matchLabels }, pod.labels),
        );
        return {
          webhook,
          title: `the webhook ${webhook.name} of ${kind} ${metadata.name}`,
          service: pathOf(address),
          backends,
          isGone,
        };
      }),
    ),
  );
}

/**
 * A webhook that is down refuses new pods only until its own pod is back, and their owners try again. So it
 * stops a roll only where it refuses its own pod, where two refuse each other's, or where it is down for good.
 */
export function webhookFindings(
  model: Model,
  state: ClusterState,
  evicted: Replica[],
  troubles: Trouble[],
): Finding[] {
  const served = servedWebhooks(model, state);
  const asks = ({ webhook }: Served, { pod }: Replica): ReturnType<typeof isAskedAbout> => {
    const namespace = model.directory.get("Namespace", { name: pod.metadata.namespace ?? "default" });
    return isAskedAbout(webhook, pod, namespace && (namespace.metadata.labels ?? {}));
  };
  const refused = (by: Served, replica: Replica, node: number, why: string, remedy: Remedy): Finding => {
    const isSure = asks(by, replica) === "yes";
    const message = `the pod that replaces it ${isSure ? "would" : "may"} be refused: ${by.title} fails closed, and ${why}`;
    const found = podFinding(
      isSure && replica.workload ? "error" : "warning",
      "ReplacementRefused",
      replica.pod,
      message,
      remedy,
    );
    return { ...found, node: model.fleet.nodes[node]!.metadata.name };
  };

  const isLost = ({ fate, pod }: Replica): boolean =>
    fate === "vanishes" && model.rolled.has(pod.spec?.nodeName ?? "");
  const dead = served.filter(({ backends }) => backends.every(isLost));
  const byDead = evicted.flatMap((replica) => {
    const by = replica.healthy ? dead.find((one) => asks(one, replica) !== "no") : undefined;
    if (!by) return [];
    const [why, remedy] =
      by.backends.length > 0
        ? [`nothing replaces the pods behind its Service ${by.service}`, "run the webhook in a Deployment"]
        : [
            by.isGone
              ? `its Service ${by.service} does not exist`
              : `no pod behind its Service ${by.service} is ready`,
            `fix the webhook's ${by.isGone ? "Service" : "pods"}, or delete its configuration`,
          ];
    return refused(by, replica, replica.home, why, remedy);
  });

  const outages = served.flatMap((one) => outagesOf(one, troubles));
  const blockersOf = ({ node, replica }: Outage): Outage[] =>
    outages.filter((other) => other.node === node && asks(other, replica) !== "no");
  // An outage ends once no other keeps its pod from being created. Those that are left never end.
  const lasting = new Set(outages);
  for (let before = Infinity; lasting.size < before;) {
    before = lasting.size;
    for (const one of lasting) if (!blockersOf(one).some((other) => lasting.has(other))) lasting.delete(one);
  }
  const byOutage = [...new Map([...lasting].map((one) => [one.replica, one])).values()].map((one) => {
    const by = blockersOf(one).find((other) => lasting.has(other))!;
    const exempt =
      "exempt this pod with the webhook's namespaceSelector or objectSelector, or run the webhook on two nodes";
    const remedy: Remedy = by.canSurge ? [`${exempt}, or `, { set: "surge", to: true }] : exempt;
    return refused(
      by,
      one.replica,
      one.node,
      `this drain evicts the last ready pod behind its Service ${by.service}`,
      remedy,
    );
  });
  return [...byDead, ...byOutage];
}

function outagesOf(served: Served, troubles: Trouble[]): Outage[] {
  const workloads = new Set(served.backends.map(({ workload }) => workload));
  const downtimes = troubles.flatMap((one) =>
    one.kind === "downtime" && workloads.has(one.replica.workload) ? one : [],
  );
  const takesAll = (node: number): boolean =>
    [...workloads].every((workload) =>
      downtimes.some((one) => one.node === node && one.replica.workload === workload),
    );
  const first = downtimes.find(({ node }) => takesAll(node));
  return first ? [{ ...served, node: first.node, replica: first.replica, canSurge: !first.objection }] : [];
}
