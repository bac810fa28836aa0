import type { Hold } from "../../core/drain/next-step.ts";
import type { Surged } from "../../core/drain/report.ts";
import { hasStatus, messageOf, Stopped } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { pathOf, refTo, titleOf, type Deployment, type Pod } from "../../core/kube/objects.ts";
import { isActive, isHealthy } from "../../core/kube/pods.ts";
import {
  isRolling,
  obstacleToSurge,
  readSurge,
  replicasOf,
  surgePatch,
  type SurgeRecord,
} from "../../core/drain/surge.ts";
import { troubleOf } from "../../core/workloads/pod-trouble.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Address, Context, LiveView } from "../../ports.ts";
import { isStaleWrite } from "../shared/update.ts";
import type { Survey } from "./survey.ts";
import { isAbandoned, undoSurge } from "./undo-surge.ts";
import { declined, deploymentNameOf, podsOfQuery, weighSurge } from "./weigh-surge.ts";

const TICK_MS = 250;
/** How long an extra replica may stay unschedulable, or uncreated, before it is given up. */
const LANDING_MS = 5000;
/** How long the ReplicaSet gets to show that it has seen the eviction. */
const NOTICE_MS = 2000;

class Ended extends Error {}

/** One Deployment's extra replica, from the decision to make it until it is taken back. */
export class Surge {
  /** What the Deployment's pods on the node wait for; undefined lets them go. */
  gate: Hold | undefined = { why: "surge", reason: "a surge is being weighed" };
  readonly findings: Finding[] = [];
  /** The UIDs of the pods that were let go with the extra replica available. */
  readonly covered = new Set<string>();
  /** Why there is no extra replica, where one was wanted. */
  objection?: string;
  /** The extra replica, once it is made. */
  made?: Surged;
  readonly #alarm: Alarm;
  readonly #done: Promise<void>;
  #ending = false;
  #deployments?: LiveView<Deployment>;
  #pods?: LiveView<Pod>;
  /** `record` is absent until the patch is known to have landed: only a stored one is then undone. */
  #made?: { deployment: Deployment; record?: SurgeRecord };

  constructor(
    private readonly context: Context,
    private readonly survey: Survey,
    private readonly address: Address,
    private readonly drain: { node: string; expires: string | undefined },
  ) {
    this.#alarm = new Alarm(context);
    this.#done = this.#run();
  }

  /** Resolves once the count is restored, or a finding says that it is not. */
  end(): Promise<void> {
    this.#ending = true;
    this.#alarm.ring();
    return this.#done;
  }

  async #run(): Promise<void> {
    let last: Hold | undefined;
    try {
      last = await this.#accompany();
    } catch (error) {
      last = error instanceof Stopped || error instanceof Ended ? this.gate : this.#failure(error);
    }
    this.#deployments?.close();
    this.#pods?.close();
    if (this.#made) {
      const { deployment, record } = this.#made;
      // No eviction while the count falls: the budget would still count the extra replica.
      this.#hold("the extra replica is being taken back");
      this.findings.push(...(await undoSurge(this.context, deployment, this.drain.node, record)));
    }
    this.#setGate(last);
  }

  /** The user asked for no downtime, so a surge that fails for a reason of ours holds its pods. */
  #failure(error: unknown): Hold {
    const code = hasStatus(error, 403) ? "Forbidden" : "SurgeDeclined";
    const object = { kind: "Deployment", ...this.address };
    const message = `${titleOf(object)} could not be surged: ${messageOf(error)}`;
    return {
      why: "refused",
      findings: [
        finding("error", code, object, message, ["fix that, or drain without ", { option: "surge" }]),
      ],
    };
  }

  /** Resolves with the gate that stays. */
  async #accompany(): Promise<Hold | undefined> {
    const { read } = this.context;
    const { namespace, name } = this.address;
    this.#deployments = await read.watch(
      "Deployment",
      { namespace, fieldSelector: `metadata.name=${name}` },
      this.#alarm.ring,
    );
    if (!this.#deployment) return undefined;
    this.#pods = await read.watch("Pod", podsOfQuery(this.#deployment), this.#alarm.ring);
    const record = await this.#begin();
    if (!record) return undefined;
    this.made = { namespace: namespace ?? "", name, from: record.from, to: record.to };
    return this.#escort(record);
  }

  #decline(deployment: Deployment, reason: string): void {
    this.objection = reason;
    this.findings.push(declined(deployment, reason));
  }

  async #begin(): Promise<SurgeRecord | undefined> {
    const { node, expires } = this.drain;
    for (let deployment = this.#deployment; deployment; deployment = await this.#next()) {
      const existing = readSurge(deployment).record;
      if (existing?.node === node && replicasOf(deployment) === existing.to) {
        this.#made = { deployment, record: existing };
        return existing;
      }
      if (existing) {
        this.#hold(
          `${this.#title} is surged for the drain of ${existing.node}; if that has died, run slipway abort`,
        );
        if (existing.node === node || (await isAbandoned(this.context, existing)))
          await undoSurge(this.context, deployment, existing.node);
        continue;
      }
      if (deployment.status?.observedGeneration !== deployment.metadata.generation) continue;
      // Still scaling down: the pod that would be counted on is about to be deleted.
      if (this.#ownPods.filter(isActive).length > replicasOf(deployment) && !isRolling(deployment)) continue;

      const verdict = await weighSurge(this.context, this.survey, deployment, this.#ownPods);
      if (verdict.action === "decline") this.#decline(deployment, verdict.reason);
      if (verdict.action !== "surge") return undefined;
      const record = { node, from: replicasOf(deployment), to: replicasOf(deployment) + 1, expires };
      try {
        this.#made = { deployment };
        await this.context.write.patch("Deployment", deployment, surgePatch(record));
        this.#made = { deployment, record };
        await this.#deployments?.refresh();
        return record;
      } catch (error) {
        if (!isStaleWrite(error)) throw error;
        await this.#deployments?.refresh();
      }
    }
    return undefined;
  }

  /** Holds the old pods until the extra replica is available, and returns when they have been evicted. */
  async #escort(record: SurgeRecord): Promise<Hold | undefined> {
    const { clock } = this.context;
    const readyBefore = Math.min(record.from, this.#ownPods.filter(isHealthy).length);
    let isOpen = false;
    let lastHope = clock.now();
    let lastOld = clock.now();
    for (let deployment = this.#deployment; deployment; deployment = await this.#next()) {
      const active = this.#ownPods.filter(isActive);
      const isHere = (pod: Pod): boolean => pod.spec?.nodeName === record.node;
      if (!active.some((pod) => isHere(pod) && this.survey.filter(pod).action === "remove")) {
        // Scaled down before it has seen the eviction, the ReplicaSet would delete the new pod.
        if (active.length >= replicasOf(deployment) || clock.now() - lastOld > NOTICE_MS) return undefined;
        continue;
      }
      lastOld = clock.now();
      if (replicasOf(deployment) <= record.from) return this.#reverted(deployment);

      isOpen ||= (deployment.status?.availableReplicas ?? 0) > readyBefore;
      const isSeen = this.#pods?.current && this.#deployments?.current;
      if (isOpen && isSeen && active.some((pod) => !isHere(pod) && isHealthy(pod))) {
        for (const pod of active.filter(isHere)) this.covered.add(pod.metadata.uid);
        this.#setGate(undefined);
        continue;
      }
      const extra = active.find((pod) => !isHealthy(pod));
      const trouble = extra ? `${pathOf(extra.metadata)} (${troubleOf(extra).phrase})` : "it to be available";
      this.#hold(`${this.#title} is getting an extra replica first, and waits for ${trouble}`);

      const obstacle = isSeen && obstacleToSurge(deployment, active, record.node);
      if (!obstacle) lastHope = clock.now();
      else if (clock.now() - lastHope > LANDING_MS) {
        this.#decline(deployment, obstacle);
        return undefined;
      }
    }
    return undefined;
  }

  #reverted(deployment: Deployment): Hold {
    const setter = deployment.metadata.managedFields?.find(
      ({ fieldsV1, subresource }) =>
        subresource !== "status" && JSON.stringify(fieldsV1).includes('"f:replicas"'),
    );
    const message = `${setter?.manager ?? "someone"} set ${this.#title} back to ${replicasOf(deployment)}, so its pod was not evicted`;
    const remedy = "have that tool ignore spec.replicas, or raise the count at its source";
    return {
      why: "refused",
      findings: [finding("error", "SurgeReverted", refTo("Deployment", deployment), message, remedy)],
    };
  }

  async #next(): Promise<Deployment | undefined> {
    await this.#alarm.wait(TICK_MS);
    if (this.#ending && !this.#isEvicted) throw new Ended();
    return this.#deployment;
  }

  get #isEvicted(): boolean {
    return (
      Boolean(this.#made) &&
      !this.#ownPods.some((pod) => isActive(pod) && pod.spec?.nodeName === this.drain.node)
    );
  }

  get #deployment(): Deployment | undefined {
    return [...(this.#deployments?.items.values() ?? [])][0];
  }

  get #ownPods(): Pod[] {
    return [...(this.#pods?.items.values() ?? [])].filter(
      (pod) => deploymentNameOf(pod) === this.address.name,
    );
  }

  get #title(): string {
    return titleOf({ kind: "Deployment", ...this.address });
  }

  #hold(reason: string): void {
    this.#setGate({ why: "surge", reason });
  }

  #setGate(gate: Hold | undefined): void {
    this.gate = gate;
    this.survey.ring();
  }
}
