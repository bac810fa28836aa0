import { isCordoned, nodeGone } from "../../core/kube/cordon.ts";
import { explain } from "../../core/drain/explain.ts";
import { jobWasInterrupted } from "../../core/drain/losses.ts";
import { judgePod, type Verdict } from "../../core/drain/judge.ts";
import { Ledger, type Entry } from "../../core/drain/ledger.ts";
import { nextStep, type Hold, type NextStep, type Send } from "../../core/drain/next-step.ts";
import { refusalOf } from "../../core/drain/refusal.ts";
import { blockedBy, podReport, remainder, type NodeReport, type PodReport } from "../../core/drain/report.ts";
import { ApiError, messageOf, Stopped } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { type Node, type Pod } from "../../core/kube/objects.ts";
import { isActive, isHealthy, isSurged, ownerOf } from "../../core/kube/pods.ts";
import { podsOn, type Context } from "../../ports.ts";
import { BalancerExit, type Balancers } from "./balancers.ts";
import type { Deadline } from "./deadline.ts";
import { isHopeless } from "./forecast.ts";
import type { Guards } from "./guards.ts";
import type { ProgressBoard } from "./progress-board.ts";
import { type Survey, type Target } from "./survey.ts";

/** What the nodes of one drain have in common. */
export interface Shared {
  guards: Guards;
  deadline: Deadline;
  board: ProgressBoard;
  balancers: Balancers | undefined;
}

const TICK_MS = 200;
/** Seconds in which to find out where things stand, once time is up. */
const LAST_LOOK = 4;

/** Evicts a cordoned node's pods: a loop over the live view, around the pure `nextStep`. */
export class NodeEmptier {
  readonly #ledger = new Ledger();
  readonly #exit: BalancerExit | undefined;
  readonly #requests = new Set<Promise<void>>();
  /** What each pod was last found to wait for, by UID. The guards' watches end when the drain stops. */
  readonly #lastGates = new Map<string, Hold | undefined>();
  #node: Node;
  #fault: unknown;

  constructor(
    private readonly context: Context,
    private readonly survey: Survey,
    private readonly target: Target,
    private readonly shared: Shared,
  ) {
    this.#node = target.node;
    this.#exit = shared.balancers && new BalancerExit(context.clock, shared.balancers, shared.guards, target);
  }

  async run(): Promise<NodeReport> {
    let why: string | undefined;
    let node: Node | undefined;
    let isConfirmed = true;
    this.shared.guards.emptying.add(this.target);
    try {
      node = await this.#loop();
    } catch (error) {
      why = messageOf(error);
      isConfirmed = false;
    }
    this.shared.board.done(this.#node.metadata.name);
    await Promise.all([...this.#requests, this.#exit?.idle()]);
    const guarded = await this.shared.guards.end(this.target);
    if (!isConfirmed)
      await this.#lastLook(this.context.overtime(LAST_LOOK)).then(
        (seen) => ([node, isConfirmed] = [seen, true]),
        () => (why = `${why}; the API server did not answer, so this is the last that was seen`),
      );
    const report = this.#report(isConfirmed ? (node ?? "gone") : "unknown", why);
    return { ...report, surges: guarded.surges, findings: [...guarded.findings, ...report.findings] };
  }

  /** Resolves, with the node as it then is, once a fresh list shows that there is nothing more to do. */
  async #loop(): Promise<Node | undefined> {
    const { read, clock } = this.context;
    const { pods, alarm } = this.target;
    const { held, costs } = this.survey;
    for (;;) {
      if (this.#fault) throw this.#fault;
      const step = this.#step(pods.items);
      // Each eviction changes what its workload can spare.
      for (const send of step.send) if (!this.#gate(send.entry.pod)) this.#send(send);
      this.#noteProgress(step);
      if (this.#exit?.mayLeave(step.holds)) this.#exit.leave().then(alarm.ring, this.#fail);
      for (const reading of costs.renew([...step.holds.keys()].map(({ pod }) => pod)))
        reading.then(alarm.ring, this.#fail);
      // Where this read fails, the server's own words are reported.
      for (const pod of podsToJudge(step))
        if (held.isStale(pod, clock.now())) held.renew(this.context, pod).then(alarm.ring, () => {});

      const waits = [...step.holds].map(([{ pod }, hold]) => ({ pod, findings: this.#explain(pod, hold) }));
      if (waits.some(({ findings }) => findings.some((one) => isHopeless(one, this.survey.args))))
        throw new Error("fail_fast is set");
      if (step.state === "working") {
        this.shared.board.show(this.#node.metadata.name, waits);
        await alarm.wait(TICK_MS);
        continue;
      }
      const [node] = await Promise.all([read.get("Node", this.#node.metadata), pods.refresh()]);
      await held.refresh(this.context, returnedPods(this.#standing()));
      const { state } = this.#step(pods.items);
      if (state === "empty" && node) await this.#exit?.leave();
      if (state !== "working") return node;
    }
  }

  readonly #fail = (error: unknown): void => {
    this.#fault = error;
  };

  #step(pods: ReadonlyMap<string, Pod>): NextStep {
    this.#ledger.observe(pods, this.context.clock.now());
    return this.#decide(this.target.pods.current, (pod) => this.#gate(pod));
  }

  /** Where each pod stands when nothing more is to be sent. */
  #standing(): NextStep {
    return this.#decide(false, (pod) => this.#costGate(pod) ?? this.#lastGates.get(pod.metadata.uid));
  }

  #decide(maySend: boolean, gateOf: (pod: Pod) => Hold | undefined): NextStep {
    const { budgets, isOrphan, policy } = this.survey;
    const view = {
      current: maySend,
      budgets: budgets?.items.values(),
      isOrphan,
      gateOf,
      judgeReturned: this.#judgeReturned,
    };
    return nextStep(view, this.#ledger, policy, this.context.clock.now());
  }

  readonly #judgeReturned = (pod: Pod): Verdict | undefined => {
    const around = this.survey.held.of(pod);
    return around && judgePod(pod, this.survey.policy, { ...around, hasReturned: true });
  };

  /** Holds a pod while its work may finish, and then for good if something would be lost without consent. */
  #costGate(pod: Pod): Hold | undefined {
    if (!isActive(pod)) return undefined;
    const cost = this.survey.costs.of(pod);
    if (!cost) return { why: "unsent" };
    if (this.context.clock.now() < cost.until) return { why: "job", until: cost.until };
    return cost.errors.length > 0 ? { why: "refused", findings: cost.errors } : undefined;
  }

  /** What a pod waits for. It also begins what that needs. */
  #gate(pod: Pod): Hold | undefined {
    const { guards } = this.shared;
    const hold =
      this.#costGate(pod) ??
      guards.roomHold(pod) ??
      guards.successorHold(pod) ??
      guards.clientsHold(pod) ??
      guards.lastHold(pod) ??
      this.#exit?.holdOf(pod);
    this.#lastGates.set(pod.metadata.uid, hold);
    return hold;
  }

  /** A pod that has gone is progress, and a planned wait is no delay. */
  #noteProgress({ holds }: NextStep): void {
    const { deadline } = this.shared;
    for (const { goneAt, request } of this.#ledger.entries) if (goneAt && request) deadline.progress(goneAt);
    for (const hold of holds.values()) if ("until" in hold) deadline.progress(hold.until);
  }

  #send({ entry, budget, stamp }: Send): void {
    const { write, clock } = this.context;
    const { disableEviction, gracePeriod } = this.survey.policy;
    const removal = { gracePeriodSeconds: gracePeriod };
    const before = entry.request;
    this.#ledger.sending(entry, clock.now());
    this.shared.guards.evicting(entry.pod);
    const request = (disableEviction ? write.deletePod(entry.pod, removal) : write.evict(entry.pod, removal))
      .then(
        () => {
          this.#ledger.accepted(entry, budget);
          this.shared.deadline.progress();
        },
        (error: unknown) => {
          this.shared.guards.refused(entry.pod);
          if (error instanceof ApiError)
            entry.request = { state: "refused", refusal: refusalOf(error), at: clock.now(), stamp };
          else if (error instanceof Stopped) entry.request = before ?? entry.request;
          else this.#fault = error;
        },
      )
      .finally(() => {
        this.#requests.delete(request);
        this.target.alarm.ring();
      });
    this.#requests.add(request);
  }

  #explain(pod: Pod, hold: Hold): Finding[] {
    const errors = hold.why === "job" ? this.survey.costs.of(pod)?.errors : undefined;
    if (errors?.length) return errors;
    const around = hold.why === "turnedDown" ? this.survey.held.of(pod) : undefined;
    return explain(pod, hold, {
      node: this.#node,
      now: this.context.clock.now(),
      policy: this.survey.policy,
      removed: around
        ? this.#ledger.entries.flatMap(({ sent, request }) =>
            request?.state === "accepted" && sent && isHealthy(sent) && !ownerOf(sent) ? [sent] : [],
          )
        : [],
      around: around && { ...around, surgeDeclined: this.shared.guards.guardOf(pod)?.objection },
    });
  }

  async #lastLook(context: Context): Promise<Node | undefined> {
    const { name } = this.#node.metadata;
    const [node, pods] = await Promise.all([
      context.read.get("Node", { name }),
      context.read.list("Pod", podsOn(name)),
      this.survey.held.refresh(context, podsToJudge(this.#standing())).catch(() => {}),
    ]);
    this.#ledger.observe(new Map(pods.map((pod) => [pod.metadata.uid, pod])), context.clock.now());
    return node;
  }

  #report(node: Node | "gone" | "unknown", why: string | undefined): NodeReport {
    const { name } = this.#node.metadata;
    if (typeof node === "object") this.#node = node;
    const { holds, left } = this.#standing();
    const findings: Finding[] = [];
    const pods = this.#ledger.entries.map((entry) => {
      const hold = holds.get(entry);
      const stays = left.get(entry);
      findings.push(...(stays?.findings ?? []), ...this.#interruptedJob(entry));
      if (stays) return podReport(entry.pod, "skipped", stays.reason);
      if (!hold) return this.#settled(entry);
      const obstacles = this.#explain(entry.pod, hold);
      findings.push(...obstacles);
      return blockedBy(entry.pod, obstacles);
    });

    let shortfall = remainder(pods, ["remains", "remain"]);
    if (node === "gone") {
      findings.push(nodeGone(name));
      shortfall ??= "the node was deleted";
    } else if (node === "unknown") shortfall ??= "it could not be confirmed empty";
    else if (!isCordoned(node)) shortfall ??= "someone uncordoned it meanwhile";
    return {
      node: name,
      pods,
      findings,
      shortfall: shortfall && why ? `${shortfall} (${why})` : shortfall,
    };
  }

  #interruptedJob({ sent, request }: Entry): Finding[] {
    if (request?.state !== "accepted" || !sent || !isActive(sent)) return [];
    const cost = this.survey.costs.of(sent);
    return cost?.fate ? [jobWasInterrupted(sent, cost)] : [];
  }

  #settled({ pod, request, goneAt, sentAt }: Entry): PodReport {
    const verdict = this.survey.filter(pod);
    if (verdict.action === "skip" && (goneAt === undefined || !request))
      return podReport(pod, "skipped", verdict.reason);
    if (request?.state !== "accepted") return podReport(pod, "gone", "it went without an eviction");
    const reason = isSurged(pod) ? "after its Deployment had an extra replica" : "";
    const report = podReport(pod, this.survey.policy.disableEviction ? "deleted" : "evicted", reason);
    return goneAt && sentAt ? { ...report, stop_seconds: Math.round((goneAt - sentAt) / 100) / 10 } : report;
  }
}

function returnedPods({ holds, left }: NextStep): Pod[] {
  return [...holds.keys(), ...left.keys()].filter((entry) => entry.keepsReturning).map(({ pod }) => pod);
}

/** The pods about which the API server's answer does not say enough. */
function podsToJudge(step: NextStep): Pod[] {
  const refused = [...step.holds].filter(
    ([, hold]) => hold.why === "turnedDown" && ["budget", "overlap"].includes(hold.refusal.kind),
  );
  return [...refused.map(([{ pod }]) => pod), ...returnedPods(step)];
}
