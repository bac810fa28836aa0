import { drain, upgradePlan } from "../../src/index.ts";
import type { Manifest } from "../sandbox/api.ts";
import { kubelet } from "../sandbox/sandbox.ts";
import type { Cluster } from "../support/cluster.ts";
import { laneProxy } from "../support/lanes.ts";
import type { FaultProxy } from "../support/proxy.ts";
import { namesOf } from "../support/results.ts";
import { Run, type Told } from "../support/run.ts";
import { disagreementsIn } from "./agreement.ts";
import { LiveView, workloadOf } from "./live-view.ts";
import type { Scenario } from "./scenario.ts";

class Stuck extends Error {}

/** To accept one of these lets a pod go that would otherwise stay. */
const CONSENTS = ["UnmanagedPod", "LocalData", "DataLeftBehind", "JobInterrupted"];

const blockersOf = ({ findings }: Manifest): Manifest[] =>
  findings.filter(({ severity }: Manifest) => severity === "error");

const complaintOf = (result: Manifest): string =>
  [result.msg, ...blockersOf(result).map(({ code, object }) => `${code} ${object.name}`)].join("; ");

/** Takes one cluster through the built `roll` module, as the role does. */
export class Roll {
  readonly disagreements: string[] = [];
  /** The pods about which the plan, check mode and the drain were compared. */
  podsCompared = 0;
  private readonly cluster: Cluster;
  readonly view: LiveView;
  private readonly proxy: FaultProxy;
  private readonly drain: Manifest;
  private readonly scenario: Scenario;
  /** The nodes that were cordoned before the roll. */
  private readonly cordoned: string[];
  private readonly readyAtStart: Map<string, number>;
  private run!: Run;
  private accept: string[] = [];
  /** The workloads that lacked a pod when the cluster came to stand still. */
  private short = new Set<string>();

  static async open(cluster: Cluster, scenario: Scenario): Promise<Roll> {
    const view = await LiveView.start(cluster);
    await view.rest();
    const cordoned = await cluster.list("Node", { labels: cluster.lane, fields: "spec.unschedulable=true" });
    return new Roll(cluster, scenario, view, await laneProxy(cluster), namesOf(cordoned));
  }

  private constructor(
    cluster: Cluster,
    scenario: Scenario,
    view: LiveView,
    proxy: FaultProxy,
    cordoned: string[],
  ) {
    this.cluster = cluster;
    this.scenario = scenario;
    this.view = view;
    this.cordoned = cordoned;
    this.proxy = proxy;
    this.readyAtStart = view.readyCounts(this.cordoned);
    this.drain = {
      surge: scenario.surge,
      wait_for_jobs: 8,
      discard_emptydir: [`${cluster.namespace}/postgres`],
      delete_options: { ignore_daemonsets: true },
    };
  }

  /** Begins the roll, past the plan's blockers if it has any, and gives its findings and the waves. */
  async begin(): Promise<{ findings: Manifest[]; waves: string[][] }> {
    const start = () =>
      new Run(this.cluster, {
        kubeconfig: this.proxy.kubeconfig,
        namespace: this.cluster.namespace,
        timeout: 300,
        connect_timeout: 60,
        drain: this.drain,
        max_unavailable: this.scenario.maxUnavailable,
        accept: this.accept,
      }).begin();
    this.run = await start();
    const verdict = this.run.begun;
    this.accept = [...new Set(blockersOf(verdict).map(({ code }) => code))];
    if (verdict.failed) this.run = await start();
    if (this.run.begun.failed) throw new Error(`the roll did not begin: ${complaintOf(this.run.begun)}`);
    return { findings: verdict.findings, waves: this.run.waves };
  }

  /** Gives where the roll stuck, if it did. */
  async go(waves: string[][]): Promise<string | undefined> {
    const [planned, all] = [waves.flat(), this.cluster.nodeNames].map((nodes) => nodes.toSorted().join());
    if (planned !== all) throw new Error(`the waves hold ${planned}, and the nodes are ${all}`);
    try {
      for (const wave of waves) await this.takeWave(wave);
      await this.view.standstill(() => this.lacking().length === 0);
      const lacking = this.lacking();
      return lacking.length > 0 ? `it finished, but these lack ready pods: ${lacking.join(", ")}` : undefined;
    } catch (error) {
      if (error instanceof Stuck) return error.message;
      throw error;
    }
  }

  /** What is accepted gets a roll as far as its evictions. It never excuses what follows from them. */
  private async takeWave(nodes: string[]): Promise<void> {
    const { run } = this;
    await this.view.rest();
    const forecasts = await Promise.all(nodes.map((node) => this.forecast(node)));
    run.args.accept = this.accept;
    const drained = await this.watched(() => run.until("read", ...nodes));
    const left = new Set((await this.cluster.list("Pod")).map(({ metadata }) => metadata.uid as string));
    for (const forecast of forecasts) {
      this.podsCompared += forecast.pods.length;
      this.disagreements.push(...disagreementsIn({ ...forecast, drain: drained, left, short: this.short }));
    }
    if (drained.failed) throw new Stuck(`drain: ${complaintOf(drained)}`);
    run.args.accept = [];
    await this.insist("permit", () => run.goOn("upgrade"));
    await Promise.all(nodes.map((node) => kubelet.restart(node)));
    await this.insist("settle", () => run.goOn());
  }

  /** Through the library, as two more processes for each node would double the time. */
  private async forecast(node: string) {
    const accept = this.accept.filter((code) => CONSENTS.includes(code));
    const args = { ...this.drain, accept, kubeconfig: this.proxy.kubeconfig, connect_timeout: 60 };
    const pods = this.view.pods().filter(({ spec }) => spec.nodeName === node);
    const plan = await upgradePlan({ ...args, nodes: [node] });
    const check = await drain({ ...args, name: node }, { checkMode: true });
    if (!plan.waves || !check.pods) throw new Error(`no forecast for ${node}: ${plan.msg}; ${check.msg}`);
    return { node, pods, plan, check };
  }

  private async insist(stretch: string, go: () => Promise<Told>): Promise<void> {
    const result = await this.watched(go);
    if (result.failed) throw new Stuck(`${stretch}: ${complaintOf(result)}`);
  }

  /** Takes a stretch of the run, and interrupts it once the cluster stands still. */
  private async watched(go: () => Promise<Told>): Promise<Told> {
    const { proxy } = this;
    const asked = proxy.requests.length;
    const running = go();
    let isOver = false;
    const watch = async (): Promise<void> => {
      // A module that is slow to start is not stuck.
      while (!isOver && proxy.requests.length === asked) await this.view.rest();
      await this.view.standstill(() => isOver);
      if (isOver) return;
      const unstarted = this.view.pods().filter((pod) => pod.status.phase === "Pending");
      this.short = new Set([...this.short, ...this.lacking(), ...unstarted.map(workloadOf)]);
      this.run.call?.signal("SIGTERM");
    };
    watch().catch(() => undefined);
    return running.finally(() => (isOver = true));
  }

  private lacking(): string[] {
    const now = this.view.readyCounts(this.cordoned);
    return [...this.readyAtStart]
      .filter(([name, ready]) => (now.get(name) ?? 0) < ready)
      .map(([name]) => name);
  }
}
