import type { Container, Node, PodSpec } from "../../kube/objects.ts";
import { memo } from "./memo.ts";

type Quantities = Record<string, string> | undefined;
export type Amounts = Map<string, number>;

const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;
const exponents: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

export function isQuantity(text: string): boolean {
  return QUANTITY.test(text);
}

/** In the scheduler's units, rounded up as it rounds: thousandths of a CPU, and whole units of all else. */
export function amountOf(resource: string, quantity: string): number {
  return memo(resource === "cpu" ? parsed.cpu : parsed.other, quantity, () => parse(resource, quantity));
}

/** A cluster has few distinct quantities, and each pod has several. */
const parsed = { cpu: new Map<string, number>(), other: new Map<string, number>() };

function parse(resource: string, quantity: string): number {
  const [, digits = "0", exponent = "0", binary, decimal = ""] = QUANTITY.exec(quantity) ?? [];
  const power = (exponents[decimal] ?? Number(exponent)) + (resource === "cpu" ? 3 : 0);
  const factor = binary ? 1024 ** ("KMGTPE".indexOf(binary) + 1) : 1;
  return Math.ceil(Number(`${digits}e${power}`) * factor);
}

export function amountsOf(quantities: Quantities): Amounts {
  return new Map(Object.entries(quantities ?? {}).map(([name, value]) => [name, amountOf(name, value)]));
}

function combined(one: Amounts, other: Amounts, by = (a: number, b: number) => a + b): Amounts {
  const result = new Map(one);
  for (const [name, amount] of other) result.set(name, by(result.get(name) ?? 0, amount));
  return result;
}

function isSidecar({ restartPolicy }: Container): boolean {
  return restartPolicy === "Always";
}

/** What a pod takes of a node: its containers or its costliest init step, its overhead, and one pod's place. */
export function requestsOf(spec: PodSpec | undefined): Amounts {
  return totalOf(spec, "requests").set("pods", 1);
}

/** Whether a node has room for these requests, beside those of the pods that it has. */
export function hasRoom({ status }: Node, wanted: Amounts, taken: Amounts[]): boolean {
  const allocatable = amountsOf(status?.allocatable);
  return [...wanted].every(
    ([name, amount]) =>
      amount === 0 ||
      taken.reduce((sum, one) => sum + (one.get(name) ?? 0), amount) <= (allocatable.get(name) ?? 0),
  );
}

/** A pod's requests or limits as a whole. A request that is not given is the limit. */
export function totalOf(spec: PodSpec | undefined, side: "requests" | "limits"): Amounts {
  const askedBy = ({ resources }: Container): Amounts =>
    amountsOf({ ...resources?.limits, ...resources?.[side] });
  let sidecars: Amounts = new Map();
  let starting: Amounts = new Map();
  for (const container of spec?.initContainers ?? []) {
    const step = combined(sidecars, askedBy(container));
    starting = combined(starting, step, Math.max);
    if (isSidecar(container)) sidecars = step;
  }
  const running = (spec?.containers ?? []).reduce((sum, one) => combined(sum, askedBy(one)), sidecars);
  const own = new Map([...combined(running, starting, Math.max), ...amountsOf(spec?.resources?.[side])]);
  const overhead = [...amountsOf(spec?.overhead)].filter(([name]) => side === "requests" || own.has(name));
  return combined(own, new Map(overhead));
}

export interface HostPort {
  port: number;
  protocol: string;
  /** Undefined for every address. */
  address?: string;
}

export function hostPortsOf(spec: PodSpec | undefined): HostPort[] {
  return [...(spec?.containers ?? []), ...(spec?.initContainers ?? []).filter(isSidecar)]
    .flatMap((container) => container.ports ?? [])
    .flatMap(({ hostPort: port, protocol = "TCP", hostIP }) =>
      port ? [{ port, protocol, address: hostIP && hostIP !== "0.0.0.0" ? hostIP : undefined }] : [],
    );
}

export function clash(one: HostPort, other: HostPort): boolean {
  return (
    one.port === other.port &&
    one.protocol === other.protocol &&
    (!one.address || !other.address || one.address === other.address)
  );
}
