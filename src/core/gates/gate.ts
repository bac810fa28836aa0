import { finding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import type { Metadata, ObjectRef, Pod } from "../kube/objects.ts";
import { count, printable } from "../text.ts";

/** A gate as users write it. */
export interface Gate {
  name: string;
  resource?: GateResource;
  /** CEL. The gate is open when it holds for every object. */
  expr?: string;
  /** CEL. It gives the time at which an object's status was taken. */
  checked_at?: string;
  prometheus?: PrometheusQuery;
}

/** One that CEL would serve badly has `check` in place of `expr`. */
export interface BuiltInGate extends Gate {
  /** The labels of the pods that `check` looks at. */
  podLabels?: Record<string, string>;
  /** `why` closes the gate. `warnings` are only named. */
  check?(object: GatedObject, pods: Pod[]): { why?: string; warnings?: string[] };
}

export interface GateResource {
  /** "group/version", "v1", or a group alone for the version that the cluster prefers. */
  api_version: string;
  kind: string;
  namespace?: string;
  name?: string;
  selector?: string;
}

export interface PrometheusQuery {
  query: string;
  url?: string;
  bearer_token?: string;
  ca_cert?: string;
  validate_certs?: boolean;
  /** "namespace/name:port", reached through the API server. */
  service?: string;
}

/** An object of any kind. */
export interface GatedObject {
  metadata: Metadata;
  [field: string]: unknown;
}

export interface GateState {
  name: string;
  open: boolean;
  reason: string;
}

/** What one look at a gate showed. */
export interface Reading {
  /** Missing for a built-in gate that has no objects here. */
  state?: GateState;
  findings: Finding[];
  /** It is closed only because it could not be read. */
  unknown?: true;
}

export interface Obstacle {
  object: ObjectRef;
  why: string;
}

/** A Longhorn cluster can have thousands of degraded volumes. */
const MOST_OBSTACLES = 20;

export function gateRef(name: string): ObjectRef {
  return { kind: "Gate", name };
}

export function openGate(name: string, reason: string): Reading {
  return { state: { name, open: true, reason }, findings: [] };
}

export function closedGate(name: string, reason: string, obstacles: Obstacle[], remedy: Remedy): Reading {
  const rest = obstacles.length - MOST_OBSTACLES;
  const shown = [
    ...obstacles.slice(0, MOST_OBSTACLES),
    ...(rest > 0 ? [{ object: gateRef(name), why: `so are ${count(rest, "more object")}` }] : []),
  ];
  return {
    state: { name, open: false, reason: printable(reason) },
    findings: shown.map(({ object, why }) =>
      finding("error", "GateClosed", object, printable(`the gate ${name} is closed: ${why}`), remedy),
    ),
  };
}

/** For a cause that lies in no one object. */
export function closedFor(name: string, why: string, remedy: Remedy): Reading {
  return closedGate(name, why, [{ object: gateRef(name), why }], remedy);
}

export function unreadGate(name: string, cause: string, remedy: Remedy): Reading {
  return { ...closedFor(name, `it cannot be read (${cause})`, remedy), unknown: true };
}

export function uncheckedGate(name: string, cause: string, remedy: Remedy): Reading {
  const message = `the gate ${name} was not checked, because ${cause}`;
  return { findings: [finding("warning", "NotChecked", gateRef(name), message, remedy)] };
}

export interface GateReport {
  findings: Finding[];
  gates: GateState[];
}

export function reportOf(readings: Reading[]): GateReport {
  return {
    findings: readings.flatMap(({ findings }) => findings),
    gates: readings.flatMap(({ state }) => state ?? []),
  };
}

/** "2 gates are open", or "1 of 2 gates is closed". */
export function tallyOf(gates: GateState[]): string {
  const closed = gates.filter(({ open }) => !open).length;
  if (closed > 0) return `${closed} of ${count(gates.length, "gate")} ${closed === 1 ? "is" : "are"} closed`;
  return gates.length > 0 ? `${count(gates.length, "gate is", "gates are")} open` : "no gate was checked";
}

/** One printable line a gate. */
export function gateLines(gates: GateState[]): string[] {
  return gates.map(({ name, open, reason }) =>
    printable(`Gate ${name} is ${open ? "open" : "closed"}: ${reason}`),
  );
}
