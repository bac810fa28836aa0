import { conditionOf, isReady, type Manifest } from "../sandbox/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { workloadOf } from "./live-view.ts";

/** Marks a pod whose data is lost to it if it is removed. The product does not know this label. */
export const HAS_DATA = { "judge.slipway.test/data": "true" };

/** Nobody expects these to stay up: they end, or belong to their node. */
const NOT_SERVICES = ["job", "bare", "daemon", "instance-manager"];

export interface Harm {
  kind: "loss" | "downtime";
  /** The name of the workload, or of the budget. */
  to: string;
  what: string;
  /** The codes with which a plan can foretell it. */
  codes: string[];
}

const loss = (to: string, what: string, ...codes: string[]): Harm => ({ kind: "loss", to, what, codes });
const downtime = (to: string, what: string): Harm => ({ kind: "downtime", to, what, codes: ["Downtime"] });

export const isAbout = ({ object, message }: Manifest, name: string): boolean =>
  new RegExp(`^${name}(-|$)`).test(object.name) || new RegExp(`/${name}(?![\\w-])`).test(message);

export const isNamed = ({ to, codes }: Harm, findings: Manifest[]): boolean =>
  findings.some((finding) => (codes.length === 0 || codes.includes(finding.code)) && isAbout(finding, to));

/** Starts to watch the API server. What it returns lists the harm that has been done since. */
export async function watchForHarm(cluster: Cluster): Promise<() => Promise<Harm[]>> {
  const watcher = await cluster.watch();
  const ready = (await cluster.list("Pod")).filter(isReady);
  const budgets = await cluster.list("PodDisruptionBudget");
  const services = [...new Set(ready.map(workloadOf))].filter((name) => !NOT_SERVICES.includes(name));

  return async () => {
    const { minReady, removed, breaches } = await watcher.seen();
    const downtimeOf = (name: string): Harm[] => {
      const pods = ready.filter((pod) => workloadOf(pod) === name);
      const labels = pods[0]!.metadata.labels.app ? { app: name } : { "cnpg.io/cluster": name };
      const least = minReady({ metadata: { namespace: cluster.namespace, labels } });
      if (least === 0) return [downtime(name, "had no ready pod")];
      const goesOneByOne =
        pods[0]!.metadata.ownerReferences?.[0].kind === "StatefulSet" &&
        !budgets.some(({ spec }) => spec.selector.matchLabels?.app === name);
      return goesOneByOne && least < pods.length - 1 ? [downtime(name, "had two members down at once")] : [];
    };
    const removedWith = (holds: (pod: Manifest) => unknown) => [
      ...new Set(removed.filter(holds).map(workloadOf)),
    ];
    const failedJobs = (await cluster.list("Job")).filter((job) => conditionOf(job, "Failed"));
    // An operator lifts its own budgets, whose names are not of this form.
    const broken = budgets.filter(
      ({ metadata: { name } }) =>
        /^budget\d/.test(name) && breaches.some((line) => line.includes(`/${name} had`)),
    );
    return [
      ...services.flatMap(downtimeOf),
      ...failedJobs.map(({ metadata }) => loss(metadata.name, "failed for good", "JobInterrupted")),
      ...removedWith(({ metadata }) => Object.keys(HAS_DATA)[0]! in metadata.labels).map((name) =>
        loss(name, "lost its data", "DataLeftBehind", "LocalData"),
      ),
      ...removedWith(({ metadata }) => metadata.labels.app === "bare").map((name) =>
        loss(name, "is gone for good", "UnmanagedPod"),
      ),
      ...broken.map(({ metadata }) => loss(metadata.name, "was broken")),
    ];
  };
}
