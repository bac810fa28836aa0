import type { Readable } from "node:stream";
import { hasStatus, InputError } from "../../core/errors.ts";
import { resources, type Kind, type Metadata, type Objects } from "../../core/kube/objects.ts";
import { FIELD_MANAGER } from "../../ports.ts";
import type {
  Address,
  AnyPermission,
  Clock,
  LiveView,
  Query,
  Reader,
  Resource,
  TextReply,
} from "../../ports.ts";
import type { Call } from "./client.ts";
import { WatchedList, type Listing, type Source } from "./live-view.ts";
import { isName, isSegment, pathFrom, resourceOf, segmentsOf } from "./paths.ts";

export type Send = <T>(call: Call, signal: AbortSignal) => Promise<T>;

const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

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

  listAny<T>(
    resource: Resource,
    query: Query = {},
    keep?: (item: T) => T | undefined,
  ): Promise<T[] | undefined> {
    return unlessMissing(this.#list(resource, query, this.signal, { keep }).then(({ items }) => items));
  }

  watch<K extends Kind>(
    kind: K,
    query: Query,
    onChange: () => void,
    keep?: (item: Objects[K]) => Objects[K],
  ): Promise<LiveView<Objects[K]>> {
    return this.#watch(kind, query, onChange, keep);
  }

  watchAny<T extends { metadata: Metadata }>(
    resource: Resource,
    query: Query,
    onChange: () => void,
  ): Promise<LiveView<T> | undefined> {
    return unlessMissing(this.#watch<T>(resource, query, onChange));
  }

  async #watch<T extends { metadata: Metadata }>(
    kind: Kind | Resource,
    query: Query,
    onChange: () => void,
    keep?: (item: T) => T,
  ): Promise<LiveView<T>> {
    const { namespace, labelSelector, fieldSelector } = query;
    const source: Source<T> = {
      keep,
      list: (signal, onFault) => this.#list(kind, query, signal, { keep, onFault }),
      watch: (resourceVersion, signal, onFault) => {
        const parameters = {
          watch: true,
          allowWatchBookmarks: true,
          resourceVersion,
          labelSelector,
          fieldSelector,
        };
        const path = pathFrom(segmentsOf(kind, namespace), parameters);
        return this.send<Readable>(
          { method: "GET", path, streamed: true, onFault, mayBeUnserved: typeof kind !== "string" },
          signal,
        );
      },
    };
    return WatchedList.open(source, onChange, this.clock, this.signal);
  }

  async fetch<T>(segments: string[], query?: Record<string, string>): Promise<T | undefined> {
    if (!segments.every(isSegment)) return undefined;
    return this.#find({ method: "GET", path: pathFrom(segments, query), mayBeUnserved: true });
  }

  async fetchText(
    segments: string[],
    query?: Record<string, string>,
    mostBytes = 64 << 20,
  ): Promise<TextReply> {
    const bad = segments.find((segment) => !isSegment(segment));
    if (bad !== undefined) throw new InputError(`"${bad}" cannot be part of a path`);
    return this.send({ method: "GET", path: pathFrom(segments, query), raw: true, mostBytes }, this.signal);
  }

  async dryRunCreate<K extends Kind>(kind: K, object: { metadata: Partial<Metadata> }): Promise<Objects[K]> {
    const body = { apiVersion: resources[kind].apiVersion, kind, ...object };
    const path = pathFrom(segmentsOf(kind, object.metadata.namespace), {
      dryRun: "All",
      fieldManager: FIELD_MANAGER,
    });
    return this.send({ method: "POST", path, body, reportsWebhookOutage: true }, this.signal);
  }

  async may(permission: AnyPermission): Promise<boolean> {
    const body = {
      apiVersion: "authorization.k8s.io/v1",
      kind: "SelfSubjectAccessReview",
      spec: attributesOf(permission),
    };
    const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    const review = await this.send<{ status?: { allowed?: boolean } }>(
      { method: "POST", path, body },
      this.signal,
    );
    return review.status?.allowed === true;
  }

  #find<T>(call: Call): Promise<T | undefined> {
    return unlessMissing(this.send<T>(call, this.signal));
  }

  /** Pages of two snapshots must not be mixed, so an expired one starts the list again: at last in one piece. */
  async #list<T>(
    kind: Kind | Resource,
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
    kind: Kind | Resource,
    { namespace, labelSelector, fieldSelector, metadataOnly }: Query,
    limit: number,
    signal: AbortSignal,
    { keep, onFault }: ListOptions<T>,
  ): Promise<Listing<T>> {
    const items: T[] = [];
    const accept = metadataOnly ? METADATA_LIST : undefined;
    for (let next: string | undefined; ;) {
      const parameters = { labelSelector, fieldSelector, limit: limit || undefined, continue: next };
      const path = pathFrom(segmentsOf(kind, namespace), parameters);
      const page = await this.send<Page<T>>(
        { method: "GET", path, accept, onFault, mayBeUnserved: typeof kind !== "string" },
        signal,
      );
      // A stray reply must never pass for an empty list.
      if (!page.metadata || page.items === undefined)
        throw notKubernetes(`a list of ${resourceOf(kind).plural}`);
      for (const item of page.items ?? []) {
        const kept = keep ? keep(item) : item;
        if (kept) items.push(kept);
      }
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion ?? "" };
    }
  }
}

async function unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function attributesOf(permission: AnyPermission): object {
  if ("path" in permission) return { nonResourceAttributes: permission };
  const { verb, subresource, namespace, name } = permission;
  const { apiVersion, plural } = resourceOf("kind" in permission ? permission.kind : permission.resource);
  const group = apiVersion === "v1" ? "" : apiVersion.split("/")[0];
  return { resourceAttributes: { verb, subresource, namespace, name, group, resource: plural } };
}

function notKubernetes(expected: string): InputError {
  return new InputError(
    `the server does not answer as a Kubernetes API server: its reply is not ${expected}`,
  );
}
