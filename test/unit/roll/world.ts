import { Blocked } from "../../../src/core/errors.ts";
import { copiesOf } from "../../../src/core/roll/lost-records.ts";
import { after, next, withReports, withTurn } from "../../../src/core/roll/machine.ts";
import * as move from "../../../src/core/roll/moves.ts";
import { isOut, nodeRecordOf } from "../../../src/core/roll/node-record.ts";
import { nodesOut, refusalOf } from "../../../src/core/roll/outage.ts";
import { rollState, stateUnder } from "../../../src/core/roll/state.ts";
import { verdictOfRun } from "../../../src/core/roll/verdict.ts";

const merged = (base, patch) =>
  patch?.constructor !== Object
    ? patch
    : Object.fromEntries(
        Object.entries({ ...base, ...patch })
          .filter(([key]) => patch[key] !== null)
          .map(([key, value]) => [key, key in patch ? merged(base?.[key], value) : value]),
      );

const nodeNamed = (name) => ({
  metadata: { name, uid: `${name}-uid`, annotations: {}, labels: {} },
  spec: {},
  status: { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { kubeletVersion: "v1.33.0" } },
});

/** A cluster in memory, and runs that take the pure machine's steps in it. `meddle` is called before each step. */
export class World {
  nodes = new Map();
  roll;
  /** The truth, which the machine never sees. */
  empty = new Set();
  patched = new Set();
  violations = [];
  private time = 0;
  private runs = 0;

  constructor(
    names,
    readonly limit,
    readonly target,
  ) {
    for (const name of names) this.nodes.set(name, nodeNamed(name));
  }

  state = () => rollState([...this.nodes.values()], { namespace: "n", roll: this.roll }, this.time);

  patch(name, patch, manager = "slipway") {
    const node = merged(this.nodes.get(name), patch ?? {});
    if (patch?.spec) {
      node.metadata.managedFields = [{ manager, fieldsV1: { "f:spec": { "f:unschedulable": {} } } }];
      this.empty.delete(name);
    }
    this.nodes.set(name, node);
  }

  /** As a run and an abort do first. */
  restore() {
    const { roll, all } = this.state();
    for (const node of all) this.nodes.set(node.metadata.name, node);
    this.roll = roll && { ...roll, copies: copiesOf(roll, all) };
  }

  giveUp(names) {
    this.restore();
    for (const name of names) this.patch(name, move.giveUpPatch(this.nodes.get(name)));
  }

  /** Gives the run's verdict, or nothing if `meddle` has killed it. */
  run(meddle, fails) {
    this.restore();
    const holder = `run ${++this.runs}`;
    const fresh = { id: holder, waves: [], brokenVolumes: [], unreadyNodes: [], target: this.target };
    const joined = this.roll?.state === "running" ? this.roll : fresh;
    const toDo = [...stateUnder({ all: [...this.nodes.values()] }, joined).nodes.values()]
      .filter(({ phase }) => phase !== "done" && phase !== "skipped")
      .sort((a, b) => Number(a.phase === "pending") - Number(b.phase === "pending"))
      .map(({ name }) => name);
    const waves = toDo.flatMap((_, at) => (at % this.limit ? [] : [toDo.slice(at, at + this.limit)]));
    const earlier = [...this.nodes.keys()].filter((name) => !toDo.includes(name)).map((name) => [name]);
    const startedAt = new Date(++this.time).toISOString();
    this.roll = {
      ...{ startedAt, ...joined, state: "running", stop: undefined, maxUnavailable: this.limit },
      ...{ waves: [...earlier, ...waves], firstWave: earlier.length },
    };

    let run = { holder, roll: this.roll, ahead: toDo, controlPlane: [], failures: [] } as any;
    for (const [index, wave] of [...waves, []].entries()) {
      const hosts = wave.map((name) => ({ name, node: name, did: [], hooks: ["before_drain"] }));
      run = withTurn(run, "wave", hosts, index === waves.length);
      for (let steps = 0; ; steps++) {
        if (steps > 40) throw new Error("a turn does not end");
        if (meddle() === "killed" || this.roll?.state === "aborted") return undefined;
        this.roll ??= run.roll;
        this.restore();
        const state = this.state() as any;
        run = { ...run, roll: state.roll };
        const action = next(state, run, hosts);
        if (!action) break;
        if (action.step === "finish") return this.finish(verdictOfRun(state, run));
        if (action.on === "cluster") run = after(run, action, this.inCluster(action, state, run, fails));
        else {
          for (const host of hosts.filter(({ name }) => action.hosts.includes(name)))
            this.onHost(action.step, host, fails);
          run = withReports({ ...run, turn: { ...run.turn, order: action } }, hosts);
        }
      }
    }
    throw new Error("the run has no end");
  }

  private finish({ state }) {
    this.roll = { ...this.roll, ...(state === "finished" && { state }) };
    return state;
  }

  private onHost(step, host, fails) {
    const node = this.nodes.get(host.name);
    // The keeper withdraws the permit.
    if (fails() || (step === "upgrade" && !node.spec.unschedulable)) host.error = { task: step, error: "no" };
    else if (step === "upgrade") {
      if (!this.empty.has(host.name)) this.violations.push(`tasks on ${host.name}, which is not empty`);
      if (this.roll.skipped?.includes(host.name))
        this.violations.push(`tasks on ${host.name}, which is skipped`);
      this.patched.add(host.name);
      this.patch(host.name, { status: { nodeInfo: { kubeletVersion: this.target ?? "v1.33.0" } } });
    }
    // A host that a meta task ends says nothing at all.
    if (!fails()) host.did.push(step);
  }

  private inCluster({ step, nodes }, state, { holder }, fails) {
    const { roll } = state;
    if (step === "admit") {
      const wave = nodes.filter(({ phase }) => phase !== "verified").map(({ node }) => node);
      if (roll.pause) return { pause: { cause: "paused", msg: "" } };
      const refusal = refusalOf(wave, nodesOut(state), state);
      return refusal ? { failures: [{ task: step, error: refusal.message }] } : {};
    }
    const steps = {
      cordon: (node) => move.takeOutPatch(node, roll, "n", ++this.time),
      drain: (node) => void (node.spec.unschedulable && this.empty.add(node.metadata.name)),
      permit: (node) => {
        if (!this.empty.has(node.metadata.name)) throw new Blocked("a pod remains", []);
        return move.permitPatch(node, roll.id, { upgradedBy: holder }, ++this.time);
      },
      verify: (node) => move.verifyPatch(node, roll, {}),
      settle: (node) => move.settlePatch(node, roll.id, {}),
    };
    const failures = nodes.flatMap(({ name, node, phase }) => {
      try {
        if (fails() || !steps[step]) throw new Blocked("it failed", []);
        this.patch(name, steps[step](node));
        const reached = nodeRecordOf(this.nodes.get(name)).phase;
        if (step !== "drain" && move.moves[phase][step] !== reached)
          this.violations.push(`${step} took ${name} from ${phase} to ${reached}`);
        return [];
      } catch (error) {
        if (!(error instanceof Blocked)) throw error;
        return [{ node: name, task: step, error: error.message }];
      }
    });
    const out = [...this.nodes.values()].filter(
      (node) => isOut(node) && !roll.skipped?.includes(node.metadata.name),
    );
    const tookMore =
      step === "cordon" && nodes.some(({ name, node }) => !isOut(node) && isOut(this.nodes.get(name)));
    if (tookMore && out.length > this.limit) this.violations.push(`${out.length} nodes are out`);
    return { failures };
  }
}
