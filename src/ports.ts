import type { Stopped } from "./core/errors.ts";
import type { Kind, Metadata, Objects, Pod } from "./core/kube/objects.ts";

/**
 * What a step may do to the world. Passing faults (a dropped connection, 5xx, throttling, an expired
 * token) are retried behind these ports. A call rejects with ApiError for a refusal, InputError for a
 * server that never answered or bad credentials, and Stopped once the context's signal is aborted.
 */

export interface Query {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** For a list: the API server sends only each object's metadata. */
  metadataOnly?: boolean;
}

export interface Address {
  namespace?: string;
  name: string;
}

/** Any resource, also a custom one. */
export interface Resource {
  apiVersion: string;
  plural: string;
}

export interface AnyObject {
  metadata: Metadata;
  [field: string]: unknown;
}

export interface NewObject {
  metadata: Address;
  [field: string]: unknown;
}

export interface TextReply {
  status: number;
  text: string;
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

/** A permission on a kind, on any resource, or on a path that is no resource, such as /metrics. */
export type AnyPermission =
  Permission | (Omit<Permission, "kind"> & { resource: Resource }) | { verb: string; path: string };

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
   * `items` or `current`. The view closes by itself when the step ends. `keep` sees every listed, added or
   * changed object in order, and `items` holds what it returns.
   */
  watch<K extends Kind>(
    kind: K,
    query: Query,
    onChange: () => void,
    keep?: (item: Objects[K]) => Objects[K],
  ): Promise<LiveView<Objects[K]>>;
  /** Any other GET, such as /version, discovery or a scale subresource. Each segment is escaped. */
  fetch<T>(segments: string[], query?: Record<string, string>): Promise<T | undefined>;
  /** As `list`. Undefined where the server does not serve the resource, which is not an empty list. */
  listAny<T extends { metadata: Metadata } = AnyObject>(
    resource: Resource,
    query?: Query,
    keep?: (item: T) => T | undefined,
  ): Promise<T[] | undefined>;
  /** As `watch`. Undefined where the server does not serve the resource. */
  watchAny<T extends { metadata: Metadata } = AnyObject>(
    resource: Resource,
    query: Query,
    onChange: () => void,
  ): Promise<LiveView<T> | undefined>;
  /**
   * A GET whose status is the answer, also 403, 404 and 5xx: for /metrics, /readyz and the service proxy.
   * Rejects with Unreadable where the reply is longer than `mostBytes` (64 MiB).
   */
  fetchText(segments: string[], query?: Record<string, string>, mostBytes?: number): Promise<TextReply>;
  /**
   * Asks admission about an object and stores nothing, so it is sent in check mode too. Resolves with the object
   * as admission would leave it. Rejects at once when admission refuses, or a webhook cannot be reached.
   */
  dryRunCreate<K extends Kind>(
    kind: K,
    object: { metadata: Partial<Metadata>; [field: string]: unknown },
  ): Promise<Objects[K]>;
  may(permission: AnyPermission): Promise<boolean>;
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
  create<K extends Kind>(kind: K, object: NewObject): Promise<Objects[K]>;
  /** Under the UID and resourceVersion that were read: 409 if it has changed. One that is gone is no error. */
  deleteConfigMap(configMap: Objects["ConfigMap"]): Promise<void>;
  /** Under the pod's UID. Rejects at once when a budget or an admission webhook is in the way. */
  evict(pod: Pod, removal: Removal): Promise<void>;
  /** Under the pod's UID, and past its budgets. */
  deletePod(pod: Pod, removal: Removal): Promise<void>;
}

export { FIELD_MANAGER } from "./core/kube/cordon.ts";

export interface WebRequest {
  /** Goes after the URL's own path, as in "/api/v1/query". */
  path?: string;
  /** Goes after the URL's own parameters. */
  query?: Record<string, string>;
  bearerToken?: string;
  /** The file of a certificate authority, in place of the system's. */
  caCert?: string;
  validateCerts?: boolean;
  /** Default 10. */
  seconds?: number;
  /** Default 8 MiB. */
  mostBytes?: number;
}

/** Servers other than the API server, at a URL that the user gave. */
export interface Web {
  /**
   * One GET, with no retry and no redirect. Any status is an answer. Rejects with Unreadable where there is
   * none in time or it is too long, and with InputError for a bad URL. Messages name only the URL's origin.
   */
  get(url: string, request?: WebRequest): Promise<TextReply>;
}

export interface Cluster {
  web: Web;
  read: Reader;
  write: Writer;
  /** The API server's URL, without any login. */
  server(): Promise<string>;
  /** The kubeconfig context in use. Undefined for `host` alone, or a pod's own account. */
  contextName(): Promise<string | undefined>;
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
  stop(why: string, by?: Stopped["by"]): void;
}

export function podsOn(node: string): Query {
  return { fieldSelector: `spec.nodeName=${node}` };
}
