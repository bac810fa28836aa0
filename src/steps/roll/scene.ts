import { Blocked } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { outcomeOfError } from "../../core/findings/of-error.ts";
import { goneError, isCordoned } from "../../core/kube/cordon.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { withLostRecord } from "../../core/roll/lost-records.ts";
import { waveOf, type Action, type Effects, type Failure, type Run } from "../../core/roll/machine.ts";
import type { Patch } from "../../core/roll/moves.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stateUnder, type OpenState } from "../../core/roll/state.ts";
import { failureIn, type Verdict } from "../../core/roll/verdict.ts";
import { roleCommand } from "../../options/role/protocol.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Context, Progress } from "../../ports.ts";
import { schedulingDiff } from "../drain/cordon.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { changeRoll, readNodes, type Change } from "./store.ts";

export type RoleArgs = ArgsOf<typeof roleCommand.options>;
export type HostArgs = RoleArgs["hosts"][number];

/** What a call answers the role. It is filled in as the call goes. */
export interface Told extends Outcome {
  /** For the operator: what has happened, and what to print after the errors. */
  lines: string[];
  advice?: string[];
  /** The plan or the record, as HTML. */
  page?: string;
  /** For the next call. */
  run?: Run;
  /** What the hosts are to do before that, and by host what their hooks are told. Without it, the turn is over. */
  order?: Pick<Action, "step" | "hosts">;
  outcomes?: Record<string, object>;
  /** How the run has ended, if it has. Its lock is then free. */
  end?: Verdict["state"];
  /** From the first call: each host's node; the hosts of each wave; and seconds for the role's own waits. */
  hosts?: Record<string, { name: string }>;
  waves?: { control_plane: string[][]; workers: string[][] };
  timeout?: number;
}

export type RollStep = (scene: Scene, nodes: Node[], action: Action) => Promise<Effects | void>;

/** The same context, whose progress goes through `pass`. */
export function passing(context: Context, pass: (progress: Progress) => Progress): Context {
  return {
    ...context,
    progress: (progress) => context.progress(pass(progress)),
    within: (seconds) => passing(context.within(seconds), pass),
  };
}

export function titled(context: Context, title: string): Context {
  return passing(context, (progress) => ({ ...progress, headline: `${title}: ${progress.headline}` }));
}

/** What one step in the cluster works with, and what it has to tell. A step that throws halts the run. */
export class Scene {
  readonly findings: Finding[] = [];
  readonly failures: Failure[] = [];
  /** The parts of its line for the operator. */
  readonly said: string[] = [];
  /** Has no deadline, and so is for the waits, which keep their own time. */
  readonly outer: Context;
  readonly title: string;

  /** `state` was read just now, but of the nodes only those of this batch. */
  constructor(
    context: Context,
    readonly args: RoleArgs,
    readonly run: Run,
    readonly state: OpenState,
    readonly told: Told,
  ) {
    const number = state.nodes.get(run.turn.wave[0] ?? "")?.wave;
    this.title = number ? `wave ${number} of ${state.roll.waves.length}` : titleOfRoll(state.roll);
    this.outer = titled(context, this.title);
  }

  /** Has a new deadline each time. */
  get context(): Context {
    return this.outer.within(this.args.timeout);
  }

  /** The turn's nodes that the roll has not gone past, also those that have failed. */
  get wave(): Node[] {
    return waveOf(this.state, this.run).flatMap(({ node }) => node ?? []);
  }

  hostOf(node: Node): HostArgs | undefined {
    return this.args.hosts.find((host) => host.node === nameOf(node));
  }

  stops({ failed, findings }: Omit<Outcome, "msg">): boolean {
    return Boolean(failed) || accepting(findings, this.args.accept).some(isError);
  }

  /** Keeps the findings of a wait or a check, or throws if they stop the roll. */
  insist(outcome: Outcome): void {
    if (this.stops(outcome)) throw new Blocked(outcome.msg, outcome.findings);
    this.findings.push(...outcome.findings);
  }

  /** With no node, it halts the run. */
  fail(node: string | undefined, task: string, { msg, findings }: Outcome): void {
    this.findings.push(...findings);
    this.failures.push(failureIn(node, task, msg, accepting(findings, this.args.accept)));
  }

  /** Works on all nodes at once. The failure of one is that node's, and leaves the others to go on. */
  async onEach(nodes: Node[], task: string, work: (node: Node) => Promise<void>): Promise<void> {
    const attempt = (node: Node): Promise<void> =>
      work(node).catch((error: unknown) => this.fail(nameOf(node), task, outcomeOfError(error)));
    await Promise.all(nodes.map(attempt));
  }

  /** The state of all nodes, as they are now. */
  async whole(roll = this.state.roll): Promise<OpenState> {
    return stateUnder({ all: await readNodes(this.context) }, roll);
  }

  changeRoll(change: Change): Promise<RollRecord> {
    return changeRoll(this.context, this.args.namespace, this.run.roll, change);
  }

  /** Changes a node as it is now, which after a long wait is not as it was read. */
  async changeNode(node: Node, decide: (now: Node) => Patch, context = this.context): Promise<Node> {
    const before = await context.read.get("Node", node.metadata);
    if (!before) throw goneError(nameOf(node));
    const after = await updateNode(context, before, (now) => decide(withLostRecord(now, this.run.roll)));
    // In check mode the drain meets the node uncordoned, and shows that itself.
    if (isCordoned(before) !== isCordoned(after) && !this.run.isRehearsal)
      this.show(schedulingDiff([before], [after]));
    return after;
  }

  /** For --diff. */
  show({ before, after }: NonNullable<Outcome["diff"]>): void {
    const { diff = { before: "", after: "" } } = this.told;
    this.told.diff = { before: diff.before + before, after: diff.after + after };
  }
}
