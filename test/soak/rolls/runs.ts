import { isReady, type Manifest } from "../../sandbox/api.ts";
import { kubelet } from "../../sandbox/sandbox.ts";
import type { Cluster } from "../../support/cluster.ts";
import { laneProxy } from "../../support/lanes.ts";
import type { Handle } from "../../support/process.ts";
import type { FaultProxy } from "../../support/proxy.ts";
import { Dice } from "../dice.ts";
import { injectFaults } from "../mischief.ts";
import { killAllOf, MARK } from "./processes.ts";
import type { Referee } from "./referee.ts";
import type { Scene } from "./scene.ts";
import { UserTasks, type Reply, type TaskStart } from "./user-tasks.ts";

/** A roll makes some hundreds of requests, and the faults are to reach its last. */
const FAULTS = { rate: 0.03, most: 8 };
/** No run of two or three nodes takes this long unless it hangs. */
const LONGEST_RUN_MS = 420_000;

export interface RunOptions {
  vars?: Manifest;
  hostVars?: Record<string, Manifest>;
  env?: NodeJS.ProcessEnv;
  /** Applies the role in a play of the user's own, with these keywords, instead of the playbook. */
  play?: Manifest;
  /** The task file's name, and tasks to put before and after the usual ones. */
  file?: string;
  first?: Manifest[];
  last?: Manifest[];
  faults?: boolean;
  /** Whether another run is alive, so that the lock is not to be waited for. */
  isSecond?: boolean;
  onStart?(run: { number: number; proxy: FaultProxy; handle: Handle }): void;
  /** Called while a task waits. A reply takes the place of what the task would have done. */
  onTask?(start: TaskStart): Promise<Reply | void> | Reply | void;
}

/** The runs of `ansible-playbook` that one roll takes. */
export class Runs {
  readonly cluster: Cluster;
  readonly scene: Scene;
  readonly referee: Referee;
  readonly log: string[] = [];
  count = 0;
  faults = 0;
  /** Whether a run has ended with status 0 and nothing left to do. */
  isOver = false;
  /** Nodes on which the first task has nothing left to change, and so notifies no handler. */
  readonly prepared = new Set<string>();
  /** Nodes on which a task has begun, and those on which one is running. */
  readonly begun = new Set<string>();
  private readonly busy = new Set<string>();
  private readonly seed: string;
  private readonly tasks = new UserTasks((start) => this.answer(start));
  private readonly options = new Map<number, RunOptions>();

  constructor(cluster: Cluster, scene: Scene, referee: Referee, seed: string) {
    this.cluster = cluster;
    this.scene = scene;
    this.referee = referee;
    this.seed = seed;
    cluster.onClose(() => {
      this.tasks.stop();
      killAllOf(cluster.id);
    });
  }

  /** Runs to its end, has that judged, and gives the exit status. */
  async run(options: RunOptions = {}): Promise<number | null> {
    const { cluster, referee } = this;
    const number = ++this.count;
    const dice = new Dice(`${this.seed}/run ${number}`);
    const proxy = await laneProxy(cluster, { http1Only: dice.chance(0.2) });
    this.options.set(number, options);
    const handle = cluster.runPlaybook(this.playbook(number, proxy, options));
    options.onStart?.({ number, proxy, handle });
    const injected = options.faults === false ? [] : injectFaults(proxy, dice, FAULTS);
    const limit = setTimeout(() => {
      referee.count("unfinished reruns", `run ${number} hung`);
      killAllOf(cluster.id);
    }, LONGEST_RUN_MS);
    const { status, signal, output, ms } = await handle.finally(() => clearTimeout(limit));
    if (this.tasks.errors.length > 0) throw this.tasks.errors[0];
    this.faults += injected.length;
    const lines = output.split("\n").filter((line) => line && !line.startsWith("skipping"));
    const ending = `run ${number} ended with ${status ?? signal} after ${Math.round(ms / 1000)} s:`;
    this.log.push(...injected, ending, ...lines.slice(-25).map((line) => `  ${line.slice(0, 500)}`));
    await referee.sawEnd(number, status);
    this.isOver ||= status === 0 && (await referee.undone()).length === 0;
    if (!options.isSecond) await referee.awaitFreeLock(number);
    return status;
  }

  /** `slipway pause`, `resume` or `skip`, as an operator at another terminal would run it. */
  async order(...args: string[]): Promise<void> {
    const { kubeconfig } = await laneProxy(this.cluster);
    const run = this.cluster.runCli([...args, "-n", this.cluster.namespace, "--kubeconfig", kubeconfig]);
    if ((await run).status !== 0)
      this.referee.count("pauses, skips or windows not honoured", `slipway ${args[0]}: ${run.output()}`);
  }

  async restart(node: string, version?: string): Promise<void> {
    await kubelet.restart(node, { version });
    await this.cluster.waitFor(["Node", node], isReady);
  }

  private playbook(number: number, proxy: FaultProxy, options: RunOptions) {
    const { cluster, scene, tasks } = this;
    const { play, file = "upgrade.yml", first = [], last = [] } = options;
    const [prepare, patch] = [tasks.task("prepare"), tasks.task("patch")];
    const usual = scene.byHandler ? [{ ...prepare, notify: "patch" }, tasks.task("check")] : [prepare, patch];
    const own = { hosts: "nodes", serial: scene.limit, gather_facts: false, handlers: [patch], ...play };
    const roles = ["slipway.k8s.node_upgrade"];
    const [head, ...rest] = scene.nodes;
    const between = { hosts: head, gather_facts: false, tasks: [{ "ansible.builtin.debug": {} }] };
    const plays = [{ ...own, hosts: head, roles }, between, { ...own, hosts: rest, roles }];
    return {
      playbook: scene.inPlays ? plays : play && [{ ...own, roles }],
      hosts: Object.fromEntries(
        scene.nodes.map((node) => [node, { ...cluster.hostVars(node), ...options.hostVars?.[node] }]),
      ),
      vars: {
        ...scene.vars,
        soak_run: number,
        slipway_kubeconfig: proxy.kubeconfig,
        slipway_upgrade_tasks: tasks.write(file, [...first, ...usual, ...last]),
        ...(scene.byHandler &&
          !play &&
          !scene.inPlays && { slipway_upgrade_handlers: tasks.write("handlers.yml", [patch]) }),
        ...options.vars,
      },
      env: { [MARK]: cluster.id, KUBECONFIG: undefined, ...options.env },
    };
  }

  private async answer(start: TaskStart): Promise<Reply> {
    const { task, node, run } = start;
    if (this.busy.has(node))
      this.referee.count("tasks at once on a host", `${task} on ${node} in run ${run}`);
    for (const set of [this.begun, this.busy]) set.add(node);
    return this.reply(start).finally(() => this.busy.delete(node));
  }

  private async reply(start: TaskStart): Promise<Reply> {
    const { task, node, run } = start;
    this.log.push(`run ${run}: ${task} on ${node}`);
    await this.referee.sawTask(start);
    const reply = await this.options.get(run)!.onTask?.(start);
    if (reply) return reply;
    if (task !== "patch") return this.prepared.has(node) ? "unchanged" : "changed";
    await this.restart(node, this.scene.version);
    this.referee.patched.add(node);
    return "changed";
  }
}
