import { runsToCompletion } from "../../core/drain/jobs.ts";
import type { Hold } from "../../core/drain/next-step.ts";
import { rankOf } from "../../core/drain/policy.ts";
import type { Surged } from "../../core/drain/report.ts";
import { clientsByServer, selects, serversOf } from "../../core/drain/stop-order.ts";
import { unwrittenBudgetOf } from "../../core/drain/unwritten.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { pathOf, type Objects, type Pod } from "../../core/kube/objects.ts";
import {
  claimNamesOf,
  isActive,
  isHealthy,
  isSurged,
  workloadOf,
  type WorkloadRef,
} from "../../core/kube/pods.ts";
import { listed } from "../../core/text.ts";
import { keyOf } from "../../core/workloads/state.ts";
import type { Context } from "../../ports.ts";
import { BudgetsFirst } from "./budgets-first.ts";
import type { Survey, Target } from "./survey.ts";
import { undoSurge } from "./undo-surge.ts";
import { mayNeverAllow } from "./weigh-surge.ts";
import { WorkloadGuard } from "./workload-guard.ts";

/** How long the counts that were read at the start are trusted. */
const FRESH_MS = 15_000;
/** The longest wait for a pod where there are signs that it will never be ready. */
const DOUBT_MS = 60_000;

/** The budgets that nobody wrote, over all the nodes of a drain. Only a workload at risk is watched. */
export class Guards {
  /** The nodes that are being emptied. */
  readonly emptying = new Set<Target>();
  readonly #guards = new Map<string, WorkloadGuard>();
  readonly #evicted = new Set<string>();
  readonly #start: number;
  /** As they were at the start. */
  readonly #pods: Pod[];
  readonly #readyHere = new Map<string, number>();
  #budgetsFirst?: BudgetsFirst;
  #clients = new Map<string, Pod[]>();
  #localServices: Objects["Service"][] = [];

  constructor(
    private readonly context: Context,
    private readonly survey: Survey,
    /** The longest that a rule of these may wait in vain, so that the drain still ends in time. */
    private readonly spareMs: number,
  ) {
    this.#start = context.clock.now();
    this.#pods = survey.targets.flatMap(({ pods }) => [...pods.items.values()]);
    for (const key of this.#pods
      .filter(isHealthy)
      .flatMap((pod) => workloadOf(pod) ?? [])
      .map(keyOf))
      this.#readyHere.set(key, (this.#readyHere.get(key) ?? 0) + 1);
  }

  /** Reads the Services, where load balancers or mounted servers make them matter. */
  async prepare(hasBalancers: boolean): Promise<void> {
    const { context, survey } = this;
    const going = this.#pods.filter(
      (pod) => survey.policy.avoidsDowntime && isActive(pod) && survey.filter(pod).action === "remove",
    );
    const isToGo = (pod: Pod): boolean => this.#remains(pod) && !this.#evicted.has(pod.metadata.uid);
    this.#budgetsFirst = new BudgetsFirst(context, survey, going, isToGo, this.spareMs);
    const mounters = await Promise.all(
      going.map(async (pod) => {
        const storage = await survey.costs.reader.storageOf(context, pod);
        return { pod, volumes: [...storage.values()].flatMap(({ volume }) => volume ?? []) };
      }),
    );
    const loss = "pods were evicted without regard to their clients and load balancers";
    const needsServices = hasBalancers || mounters.some((one) => serversOf(one).length > 0);
    const services =
      (needsServices &&
        (await survey.optional.attempt("Service", loss, () => context.read.list("Service")))) ||
      [];
    this.#clients = clientsByServer(mounters, services);
    if (hasBalancers)
      this.#localServices = services.filter(({ spec }) => spec?.externalTrafficPolicy === "Local");
  }

  /** Whether load balancers reach it only through its own node. */
  isLocal(pod: Pod): boolean {
    return isHealthy(pod) && this.#localServices.some((service) => selects(service, pod));
  }

  /** Whether it had an available pod on another node when the drain began. */
  wasUpElsewhere(ref: WorkloadRef): boolean {
    return (this.survey.availableOf(ref) ?? 0) > (this.#readyHere.get(keyOf(ref)) ?? 0);
  }

  guardOf(pod: Pod): WorkloadGuard | undefined {
    const ref = workloadOf(pod);
    return ref && this.#guards.get(keyOf(ref));
  }

  /** A finished pod needs no room. One behind a load balancer keeps its node in it until it has a successor. */
  roomHold(pod: Pod): Hold | undefined {
    return !isActive(pod) || this.isLocal(pod) ? undefined : this.#budgetsFirst?.holdOf(pod);
  }

  /** What a pod's own workload needs before it goes. That is also begun. */
  successorHold(pod: Pod): Hold | undefined {
    const { context, survey } = this;
    const { policy, held, targets } = survey;
    const ref = workloadOf(pod);
    if (!policy.avoidsDowntime || !ref || !isHealthy(pod)) return undefined;
    const budgets = held.reader.budgetsOf(pod) ?? [];
    const unwritten = unwrittenBudgetOf(pod, policy, budgets.length > 0);
    const mayNeedExtra =
      policy.surge && ref.kind === "Deployment" && (isSurged(pod) || budgets.some(mayNeverAllow));
    if (!unwritten && !mayNeedExtra) return undefined;
    const isFresh = context.clock.now() - this.#start < FRESH_MS;
    const isSafe = unwritten === "lastAvailable" && !mayNeedExtra && isFresh && this.wasUpElsewhere(ref);
    if (!isSafe && !this.#guards.has(keyOf(ref))) {
      const drain = {
        isLeaving: ({ spec }: Pod) =>
          targets.some(({ node }) => node.metadata.name === spec?.nodeName && isCordoned(node)),
        isEvicted: ({ metadata }: Pod) => this.#evicted.has(metadata.uid),
        doubtMs: Math.min(DOUBT_MS, this.spareMs),
      };
      this.#guards.set(keyOf(ref), new WorkloadGuard(context, survey, ref, drain));
    }
    return this.guardOf(pod)?.holdOf(pod, { unwritten, otherNode: this.isLocal(pod) });
  }

  get #remaining(): Pod[] {
    return [...this.emptying].flatMap(({ pods }) => [...pods.items.values()]);
  }

  #remains({ metadata }: Pod): boolean {
    return [...this.emptying].some(({ pods }) => pods.items.has(metadata.uid));
  }

  /** A server goes after its clients, unless evict_order says otherwise. */
  clientsHold(pod: Pod): Hold | undefined {
    const { policy } = this.survey;
    const clients = (this.#clients.get(pod.metadata.uid) ?? []).filter(
      (client) => rankOf(client, policy) <= rankOf(pod, policy) && this.#remains(client),
    );
    if (clients.length === 0) return undefined;
    const names = listed(
      clients.map(({ metadata }) => pathOf(metadata)),
      3,
    );
    const reason = `it goes after ${names}, which cannot unmount a volume without it`;
    return {
      why: clients.some(({ spec }) => spec?.nodeName === pod.spec?.nodeName) ? "order" : "waits",
      reason,
    };
  }

  /**
   * A workload that must go down goes last. Successors and Jobs may need it, and it may not be back before the
   * drain has ended.
   */
  lastHold(pod: Pod): Hold | undefined {
    const { costs, policy, filter } = this.survey;
    const own = this.guardOf(pod);
    const turn = isHealthy(pod) ? own?.turnOf(pod) : undefined;
    if (turn?.next !== "go" || !turn.isLast) return undefined;
    const remaining = this.#remaining;
    const claims = claimNamesOf(pod);
    // One that shares its claim may need it gone instead.
    const sharesClaim = (other: Pod): boolean =>
      other.metadata.namespace === pod.metadata.namespace &&
      claimNamesOf(other).some((name) => claims.includes(name));
    const jobs = remaining.filter(
      (other) =>
        runsToCompletion(other) &&
        rankOf(other, policy) <= rankOf(pod, policy) &&
        filter(other).action !== "skip",
    );
    const after = (other: Pod): string =>
      `its workload will be down, so it goes after ${pathOf(other.metadata)}`;
    const awaited =
      jobs.find((job) => this.context.clock.now() < (costs.of(job)?.until ?? Infinity)) ??
      remaining.find(
        (other) =>
          this.guardOf(other)?.awaitsSuccessor(other) && this.guardOf(other) !== own && !sharesClaim(other),
      );
    if (awaited) return { why: "waits", reason: after(awaited) };
    const blocker = jobs.find(
      (job) => job.spec?.nodeName === pod.spec?.nodeName && costs.of(job)?.errors.length,
    );
    return blocker && { why: "order", reason: after(blocker) };
  }

  evicting(pod: Pod): void {
    if (isHealthy(pod)) this.guardOf(pod)?.evicting(pod);
    this.#budgetsFirst?.evicting(pod);
    this.#evicted.add(pod.metadata.uid);
  }

  refused(pod: Pod): void {
    this.#evicted.delete(pod.metadata.uid);
  }

  /** Puts the node's pods that are still out of their ReplicaSets back, and says what was done for the node. */
  async end(target: Target): Promise<{ findings: Finding[]; surges: Surged[] }> {
    this.emptying.delete(target);
    this.survey.ring();
    const node = target.node.metadata.name;
    const guards = [...this.#guards.values()];
    await Promise.all(guards.map((guard) => guard.idle()));
    const out = guards
      .flatMap(({ surged }) => [...surged.values()])
      .filter(({ metadata, spec }) => spec?.nodeName === node && target.pods.items.has(metadata.uid));
    const left = await Promise.all(out.map((pod) => undoSurge(this.context, pod, node)));
    const notes = guards.map((guard) => guard.notesOn(node));
    const findings = notes.flatMap(({ declined, downtime }) => [declined ?? [], downtime ?? []].flat());
    return { findings: [...findings, ...left.flat()], surges: notes.flatMap(({ surge }) => surge ?? []) };
  }

  close(): void {
    for (const guard of this.#guards.values()) guard.close();
  }
}
