import type { Cluster } from "./cluster.ts";
import type { Manifest } from "./manifests.ts";

/** All that the module said in a stretch of calls, and its last answer. */
export interface Told extends Manifest {
  findings: Manifest[];
  text: string;
}

/** Plays the role's part towards the built module, for tests that need no playbook. Its hosts do as they are told. */
export class Run {
  /** What the plan said. */
  begun!: Told;
  /** The nodes of each wave. */
  waves: string[][] = [];
  /** The steps that hosts were told to take, as "step:host". */
  orders: string[] = [];
  /** The call that is under way. */
  call?: { kill(): void; signal(name: NodeJS.Signals): void };
  args: Manifest;
  private last: Manifest = {};
  private batch: string[] = [];
  private readonly reports: Map<string, Manifest>;
  private readonly cluster: Cluster;

  constructor(
    cluster: Cluster,
    { hosts = cluster.nodeNames.map((name) => ({ name })), hooks, ...args }: Manifest,
  ) {
    this.cluster = cluster;
    this.args = args;
    const report = (host: Manifest) => ({ node: host.name, delegates: true, hooks, did: [], ...host });
    this.reports = new Map(hosts.map((host: Manifest) => [host.name, report(host)]));
  }

  async begin(): Promise<this> {
    this.batch = [...this.reports.keys()];
    this.begun = await this.follow({ opens: "begin" });
    const { control_plane = [], workers = [] } = this.begun.waves ?? {};
    this.waves = [...control_plane, ...workers];
    return this;
  }

  /** Opens these nodes' turn, and goes on until they are told to take that step, or else to the turn's end. */
  until(step: string, ...nodes: string[]): Promise<Told> {
    this.batch = nodes;
    for (const name of nodes) this.reports.get(name)!.did.push("look");
    return this.follow({ opens: "wave" }, step);
  }

  /** The hosts follow their order, with this added to their reports. */
  goOn(step = "", report: Manifest = {}): Promise<Told> {
    this.obey(report);
    return this.follow({}, step);
  }

  turn(...nodes: string[]): Promise<Told> {
    return this.until("", ...nodes);
  }

  /** A part of the playbook that is no wave. */
  part(opens: "after_control_plane" | "end"): Promise<Told> {
    this.batch = [...this.reports.keys()];
    return this.follow({ opens, last: opens === "end" });
  }

  private obey(report: Manifest = {}): void {
    const { step, hosts } = this.last.order;
    for (const name of hosts) {
      Object.assign(this.reports.get(name)!, report).did.push(step);
      this.orders.push(`${step}:${name}`);
    }
  }

  private async follow(opening: Manifest, until = ""): Promise<Told> {
    const answers: Manifest[] = [];
    for (;;) {
      const hosts = this.batch.map((name) => this.reports.get(name));
      const turn = answers.length === 0 || !this.last.run ? opening : {};
      const given = { ...this.args, step: "advance", run: this.last.run, hosts, ...turn };
      answers.push((this.last = await (this.call = this.cluster.runModule("roll", given))));
      if (!this.last.order || this.last.order.step === until) break;
      this.obey();
    }
    return {
      ...Object.assign({}, ...answers),
      order: this.last.order,
      findings: answers.flatMap(({ findings }) => findings),
      text: answers.flatMap(({ lines = [], msg }) => [...lines, msg]).join("\n"),
    };
  }
}

/** What the plan of a run says. */
export async function begin(cluster: Cluster, args: Manifest = {}): Promise<Told> {
  return (await new Run(cluster, args).begin()).begun;
}

/** A run that has its plan and its lock. */
export async function begun(cluster: Cluster, args: Manifest = {}): Promise<Run> {
  const run = await new Run(cluster, args).begin();
  if (!run.begun.run) throw new Error(run.begun.text);
  return run;
}
