import type { Stopped } from "./core/errors.ts";
import type { Kind, Objects, Pod } from "./core/kube/objects.ts";

/**
 * What a step may do to the world. Passing faults (a dropped connection, 5xx, throttling, an expired
 * token) are retried behind these ports. A call rejects with ApiError for a refusal, InputError for a
 * server that never answered or bad credentials, and Stopped once the context's signal is aborted.
 */

export interface Query {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Address {
  namespace?: string;
  name: string;
}

/** A list that a watch keeps up to date. */
export interface LiveView<T> {
  /** By UID. */
  readonly items: ReadonlyMap<string, T>;
  /** False while the watch is down: `items` is then only the last that was known. */
  readonly current: boolean;
  /** Lists afresh. Call it before believing good news, as a watch can fall silent. */
  refresh(): Promise<void>;
  close(): void;
}

export interface Permission {
  verb: string;
  kind: Kind;
  subresource?: string;
  namespace?: string;
  name?: string;
}

export interface Reader {
  /** Undefined where there is no such object. */
  get<K extends Kind>(kind: K, address: Address): Promise<Objects[K] | undefined>;
  /** Reads in pages. `keep` shrinks or drops each item as its page arrives. */
  list<K extends Kind>(
    kind: K,
    query?: Query,
    keep?: (item: Objects[K]) => Objects[K] | undefined,
  ): Promise<Objects[K][]>;
  /**
   * Resolves once the list is in and the watch is accepted. `onChange` follows every later change to
   * `items` or `current`. The view closes by itself when the step ends.
   */
  watch<K extends Kind>(kind: K, query: Query, onChange: () => void): Promise<LiveView<Objects[K]>>;
  /** Any other GET, such as /version, discovery or a scale subresource. Each segment is escaped. */
  fetch<T>(segments: string[], query?: Record<string, string>): Promise<T | undefined>;
  may(permission: Permission): Promise<boolean>;
}

export interface Removal {
  gracePeriodSeconds?: number;
}

/** In check mode the writer sends nothing: it only notes in its journal what it was asked to do. */
export interface Writer {
  readonly stores: boolean;
  /**
   * One line for each write that was, may have been (its reply was lost) or would be stored.
   * Events and Leases are left out. `changed` is true when this is not empty.
   */
  readonly journal: readonly string[];
  /**
   * A JSON merge patch on `object` as it was read, under its resourceVersion: rejects with 409 if it has
   * changed since. Resolves with the object as it now is, or would be.
   */
  patch<K extends Kind>(kind: K, object: Objects[K], patch: object): Promise<Objects[K]>;
  create<K extends Kind>(
    kind: K,
    object: { metadata: Address; [field: string]: unknown },
  ): Promise<Objects[K]>;
  /** Under the pod's UID. Rejects at once when a budget or an admission webhook is in the way. */
  evict(pod: Pod, removal: Removal): Promise<void>;
  /** Under the pod's UID, and past its budgets. */
  deletePod(pod: Pod, removal: Removal): Promise<void>;
}

export { FIELD_MANAGER } from "./core/kube/cordon.ts";

export interface Cluster {
  read: Reader;
  write: Writer;
  /** The API server's URL, without any login. */
  server(): Promise<string>;
}

export interface Clock {
  now(): number;
  /** Calls back after `ms`, and returns what cancels that. */
  after(ms: number, callback: () => void): () => void;
}

/** Where a step stands, for whoever watches. */
export interface Progress {
  headline: string;
  waiting: { name: string; reason: string }[];
}

export interface Context extends Cluster {
  clock: Clock;
  /** Aborted, with a Stopped, at the deadline or on SIGINT or SIGTERM. */
  signal: AbortSignal;
  progress(progress: Progress): void;
  /** The same context with a deadline this many seconds away as well; 0 adds none. */
  within(seconds: number): Context;
  /** A context with this deadline alone: for explaining or undoing after this one has stopped. */
  overtime(seconds: number): Context;
  /** Stops this context, and those made from it with `within`. */
  stop(reason: Stopped): void;
}

export function podsOn(node: string): Query {
  return { fieldSelector: `spec.nodeName=${node}` };
}
