import { ApiError, hasStatus, Stopped, Unreadable } from "../../core/errors.ts";
import { builtInGates } from "../../core/gates/built-in.ts";
import {
  closedFor,
  unreadGate,
  type BuiltInGate,
  type Gate,
  type GateResource,
  type Reading,
} from "../../core/gates/gate.ts";
import { formatSelector } from "../../core/kube/selector.ts";
import type { GateArgs } from "../../options/gate-options.ts";
import type { Context } from "../../ports.ts";
import { ObjectFinder } from "./find-objects.ts";
import { askPrometheus } from "./ask-prometheus.ts";

/** One gate that does not answer must not hide the state of the others for long. */
export const READ_SECONDS = 30;

function mayNotList({ kind, api_version }: GateResource): string {
  return `this account may not list the kind ${kind} of ${api_version}`;
}

export function forbiddenBuiltIn({ name, resource }: Gate): Reading {
  const remedy = ["grant list on it. To go on without this gate, ", { add: "skip_gates", item: name }];
  return unreadGate(name, mayNotList(resource!), remedy);
}

/** Looks at the built-in gates and the user's, as often as it is asked. */
export class GateReader {
  readonly #finder = new ObjectFinder();
  readonly #gates: Gate[];

  constructor(
    { gates = [], skip_gates = [] }: GateArgs,
    private readonly since?: number,
  ) {
    this.#gates = [...builtInGates.filter(({ name }) => !skip_gates.includes(name)), ...gates];
  }

  /** A gate that has not answered within `seconds` is closed. */
  async read(outer: Context, seconds = READ_SECONDS): Promise<Reading[]> {
    const context = outer.within(seconds);
    return Promise.all(
      this.#gates.map(async (gate) => {
        try {
          if (gate.prometheus) return await askPrometheus(context, gate.name, gate.prometheus);
          return await this.#readObjects(context, gate, gate.resource!);
        } catch (error) {
          const isLate = error instanceof Stopped && !outer.signal.aborted;
          if (!isLate && !(error instanceof ApiError || error instanceof Unreadable)) throw error;
          return unreadGate(gate.name, error.message, "check that what the gate reads is up, and run again");
        }
      }),
    );
  }

  async #readObjects({ read }: Context, gate: BuiltInGate, resource: GateResource): Promise<Reading> {
    const { name } = gate;
    const builtIn = builtInGates.includes(gate);
    const kind = `${resource.kind} of ${resource.api_version}`;
    try {
      const objects = await this.#finder.list(read, resource);
      if (builtIn && !objects?.length) return { findings: [] };
      if (!objects)
        return closedFor(name, `the cluster has no kind ${kind}`, "check the gate's api_version and kind");
      const { judgeFor } = await import("../../core/gates/judge-objects.ts");
      const labelSelector = gate.podLabels && formatSelector({ matchLabels: gate.podLabels });
      const pods = labelSelector ? await read.list("Pod", { labelSelector }) : [];
      return judgeFor(gate, builtIn)(objects, this.since, pods);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return builtIn ? forbiddenBuiltIn(gate) : unreadGate(name, mayNotList(resource), "grant list on it");
    }
  }
}
