import { InputError } from "../../errors.ts";
import { membersOf } from "../../gates/quorum.ts";
import { isControlPlane } from "../../kube/node-roles.ts";
import { isLoadBalancer, servesLoadBalancers } from "../../kube/services.ts";
import { isPrimary } from "../../operators/operators.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import type { Model } from "../model.ts";
import { poolsByNode, type Pool } from "../pools.ts";
import type { WaveOptions } from "../wave-options.ts";
import { dataRules, type Objection } from "./data-rules.ts";

/** What decides the order and the width of waves, before any is simulated. Nodes go by their names. */
export interface WaveRules {
  pools: readonly Pool[];
  poolOf: ReadonlyMap<string, Pool>;
  /** Each node's play, and its turn in that play's list. */
  listed: ReadonlyMap<string, { play: number; turn: number }>;
  canary?: string | false;
  /** Whether the nodes still to do have the steering taint. */
  steers: boolean;
  /** Nodes to take before the others of their kind, and after them. */
  early: ReadonlySet<string>;
  late: ReadonlySet<string>;
  objections: Objection[];
}

export function waveRulesOf(
  state: ClusterState,
  { replicas }: Model,
  { pools, plays = [], canary, preferUpgraded = true }: WaveOptions,
): WaveRules {
  if (canary) checkCanary(state, canary);
  // Taking a member that is down costs the quorum nothing.
  const down = membersOf(state.nodes, state.objects.Pod ?? []).filter(({ trouble }) => trouble);
  // Once the other nodes are done, a primary's successor stays where it is.
  const primaries = replicas.filter(({ pod }) => isPrimary(pod));
  return {
    pools,
    poolOf: poolsByNode(pools),
    listed: new Map(plays.flatMap((names, play) => names.map((name, turn) => [name, { play, turn }]))),
    canary,
    steers: preferUpgraded,
    early: new Set(down.map(({ node }) => node)),
    late: new Set(primaries.flatMap(({ pod }) => pod.spec?.nodeName ?? [])),
    objections: [...dataRules(state), ...balancerRules(state)],
  };
}

function balancerRules({ nodes, objects }: ClusterState): Objection[] {
  const serving = nodes.filter(servesLoadBalancers).map(({ metadata }) => metadata.name);
  const rule: Objection = (node, wave) =>
    serving.every((one) => one === node || wave.has(one)) ? "load balancers would have no node" : undefined;
  return serving.length > 1 && objects.Service?.some(isLoadBalancer) ? [rule] : [];
}

function checkCanary({ nodes }: ClusterState, name: string): void {
  const node = nodes.find(({ metadata }) => metadata.name === name);
  if (!node) throw new InputError(`the canary "${name}" is not a node of this cluster`);
  if (isControlPlane(node))
    throw new InputError(
      `the canary ${name} is a control-plane node, and those go first anyway: name a worker`,
    );
}
