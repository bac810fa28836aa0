import type { Readable } from "node:stream";
import { hasStatus, InputError } from "../core/errors.ts";
import { resources, type Kind, type Objects } from "../core/kube/objects.ts";
import type { Address, Clock, LiveView, Permission, Query, Reader } from "../ports.ts";
import type { Call } from "./client.ts";
import { WatchedList, type Listing, type Source } from "./live-view.ts";
import { isName, isSegment, pathFrom, segmentsOf } from "./paths.ts";

export type Send = <T>(call: Call, signal: AbortSignal) => Promise<T>;

interface Page<T> {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: T[] | null;
}

interface ListOptions<T> {
  keep?: (item: T) => T | undefined;
  onFault?: () => void;
}

export class ApiReader implements Reader {
  constructor(
    private readonly send: Send,
    private readonly signal: AbortSignal,
    private readonly clock: Clock,
    private readonly pageSize: number,
  ) {}

  async get<K extends Kind>(kind: K, { namespace, name }: Address): Promise<Objects[K] | undefined> {
    if (!isName(name) || (namespace && !isName(namespace))) return undefined;
    const object = await this.#find<Objects[K]>({
      method: "GET",
      path: pathFrom(segmentsOf(kind, namespace, name)),
    });
    if (object && !object.metadata) throw notKubernetes(`a ${kind}`);
    return object;
  }

  async list<K extends Kind>(
    kind: K,
    query: Query = {},
    keep?: (item: Objects[K]) => Objects[K] | undefined,
  ): Promise<Objects[K][]> {
    return (await this.#list(kind, query, this.signal, { keep })).items;
  }

  async watch<K extends Kind>(kind: K, query: Query, onChange: () => void): Promise<LiveView<Objects[K]>> {
    const { namespace, labelSelector, fieldSelector } = query;
    const source: Source<Objects[K]> = {
      list: (signal, onFault) => this.#list(kind, query, signal, { onFault }),
      watch: (resourceVersion, signal, onFault) => {
        const parameters = {
          watch: true,
          allowWatchBookmarks: true,
          resourceVersion,
          labelSelector,
          fieldSelector,
        };
        const path = pathFrom(segmentsOf(kind, namespace), parameters);
        return this.send<Readable>({ method: "GET", path, streamed: true, onFault }, signal);
      },
    };
    return WatchedList.open(source, onChange, this.clock, this.signal);
  }

  async fetch<T>(segments: string[], query?: Record<string, string>): Promise<T | undefined> {
    if (!segments.every(isSegment)) return undefined;
    return this.#find({ method: "GET", path: pathFrom(segments, query), mayBeUnserved: true });
  }

  async may({ kind, ...attributes }: Permission): Promise<boolean> {
    const { apiVersion, plural } = resources[kind];
    const group = apiVersion === "v1" ? "" : apiVersion.split("/")[0];
    const body = {
      apiVersion: "authorization.k8s.io/v1",
      kind: "SelfSubjectAccessReview",
      spec: { resourceAttributes: { ...attributes, group, resource: plural } },
    };
    const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    const review = await this.send<{ status?: { allowed?: boolean } }>(
      { method: "POST", path, body },
      this.signal,
    );
    return review.status?.allowed === true;
  }

  async #find<T>(call: Call): Promise<T | undefined> {
    try {
      return await this.send<T>(call, this.signal);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Pages of two snapshots must not be mixed, so an expired one starts the list again: at last in one piece. */
  async #list<T>(
    kind: Kind,
    query: Query,
    signal: AbortSignal,
    options: ListOptions<T>,
  ): Promise<Listing<T>> {
    for (const limit of [this.pageSize, this.pageSize]) {
      try {
        return await this.#pages(kind, query, limit, signal, options);
      } catch (error) {
        if (!hasStatus(error, 410)) throw error;
      }
    }
    return this.#pages(kind, query, 0, signal, options);
  }

  async #pages<T>(
    kind: Kind,
    { namespace, labelSelector, fieldSelector }: Query,
    limit: number,
    signal: AbortSignal,
    { keep, onFault }: ListOptions<T>,
  ): Promise<Listing<T>> {
    const items: T[] = [];
    for (let next: string | undefined; ;) {
      const parameters = { labelSelector, fieldSelector, limit: limit || undefined, continue: next };
      const path = pathFrom(segmentsOf(kind, namespace), parameters);
      const page = await this.send<Page<T>>({ method: "GET", path, onFault }, signal);
      // A stray reply must never pass for an empty list.
      if (!page.metadata || page.items === undefined)
        throw notKubernetes(`a list of ${resources[kind].plural}`);
      for (const item of page.items ?? []) {
        const kept = keep ? keep(item) : item;
        if (kept) items.push(kept);
      }
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion ?? "" };
    }
  }
}

function notKubernetes(expected: string): InputError {
  return new InputError(
    `the server does not answer as a Kubernetes API server: its reply is not ${expected}`,
  );
}
