import { PatchStrategy } from "@kubernetes/client-node/dist/patch.js";
import { ApiError, hasStatus } from "../../core/errors.ts";
import { isMapping, pathOf, resources, type Kind, type Objects, type Pod } from "../../core/kube/objects.ts";
import { FIELD_MANAGER, type Address, type NewObject, type Removal, type Writer } from "../../ports.ts";
import type { Call } from "./client.ts";
import { pathFrom, segmentsOf } from "./paths.ts";
import type { Send } from "./reader.ts";

/** A journal's line, or nothing for the kinds that are no change to the cluster. */
function entryFor(verb: string, kind: Kind, address: Address): string[] {
  return kind === "Event" || kind === "Lease" ? [] : [`${verb} ${kind} ${pathOf(address)}`];
}

export class ApiWriter implements Writer {
  readonly stores = true;

  constructor(
    readonly journal: string[],
    private readonly send: Send,
    private readonly signal: AbortSignal,
  ) {}

  async patch<K extends Kind>(kind: K, { metadata }: Objects[K], patch: object): Promise<Objects[K]> {
    const { namespace, name, resourceVersion } = metadata;
    const body = { ...patch, metadata: { ...(patch as { metadata?: object }).metadata, resourceVersion } };
    const path = pathFrom(segmentsOf(kind, namespace, name), { fieldManager: FIELD_MANAGER });
    const call = { method: "PATCH", path, body, contentType: PatchStrategy.MergePatch } as const;
    return this.#write(entryFor("patch", kind, metadata), call);
  }

  async create<K extends Kind>(kind: K, object: NewObject): Promise<Objects[K]> {
    const body = { apiVersion: resources[kind].apiVersion, kind, ...object };
    const path = pathFrom(segmentsOf(kind, object.metadata.namespace), { fieldManager: FIELD_MANAGER });
    return this.#write(entryFor("create", kind, object.metadata), { method: "POST", path, body });
  }

  async deleteConfigMap({ metadata }: Objects["ConfigMap"]): Promise<void> {
    const { namespace, name, uid, resourceVersion } = metadata;
    const path = pathFrom(segmentsOf("ConfigMap", namespace, name));
    const body = { apiVersion: "v1", kind: "DeleteOptions", preconditions: { uid, resourceVersion } };
    try {
      await this.#write(entryFor("delete", "ConfigMap", metadata), { method: "DELETE", path, body });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  async evict(pod: Pod, removal: Removal): Promise<void> {
    const { namespace, name } = pod.metadata;
    const deleteOptions = deleteOptionsFor(pod, removal);
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name }, deleteOptions };
    const path = pathFrom(segmentsOf("Pod", namespace, name, "eviction"), { fieldManager: FIELD_MANAGER });
    const call = { method: "POST", path, body, reportsWebhookOutage: true } as const;
    await this.#write(entryFor("evict", "Pod", pod.metadata), call, () => this.#hasBegunToGo(pod));
  }

  async deletePod(pod: Pod, removal: Removal): Promise<void> {
    const path = pathFrom(segmentsOf("Pod", pod.metadata.namespace, pod.metadata.name));
    const body = { apiVersion: "v1", kind: "DeleteOptions", ...deleteOptionsFor(pod, removal) };
    await this.#write(entryFor("delete", "Pod", pod.metadata), {
      method: "DELETE",
      path,
      body,
      reportsWebhookOutage: true,
    });
  }

  /**
   * The server charges an eviction to the budget before it looks at the UID. Sent again after a namesake has
   * come, it would shut that budget for two minutes. So this rejects as the eviction would have.
   */
  async #hasBegunToGo({ metadata: { namespace, name, uid, deletionTimestamp } }: Pod): Promise<boolean> {
    let now: Pod;
    try {
      now = await this.send<Pod>(
        { method: "GET", path: pathFrom(segmentsOf("Pod", namespace, name)) },
        this.signal,
      );
    } catch (error) {
      if (hasStatus(error, 403)) return false;
      throw error;
    }
    if (now.metadata.uid !== uid) throw new ApiError(409, `another pod has taken the name ${name}`);
    return !deletionTimestamp && Boolean(now.metadata.deletionTimestamp);
  }

  /**
   * A write is in the journal from when it is sent until it is known not to have been stored. `tookEffect` is
   * asked before it is sent again.
   */
  async #write<T>([entry]: string[], call: Call, tookEffect?: () => Promise<boolean>): Promise<T> {
    let [unrefused, isEntered] = [0, false];
    const enter = (wanted: boolean): void => {
      if (entry === undefined || wanted === isEntered) return;
      isEntered = wanted;
      if (wanted) this.journal.push(entry);
      else this.journal.splice(this.journal.lastIndexOf(entry), 1);
    };
    const onSent = (): void => enter(++unrefused > 0);
    const onRefused = (): void => enter(--unrefused > 0);
    const isDone = async (): Promise<boolean> => Boolean(await tookEffect?.()) && unrefused > 0;
    try {
      return await this.send<T>({ ...call, onSent, onRefused, isDone }, this.signal);
    } catch (error) {
      // Had an unanswered attempt been stored, the next would have met a conflict, or nothing to act on.
      if (error instanceof ApiError && error.status !== 404 && error.status !== 409) enter(false);
      throw error;
    }
  }
}

function deleteOptionsFor({ metadata }: Pod, { gracePeriodSeconds }: Removal): object {
  return { gracePeriodSeconds, preconditions: { uid: metadata.uid } };
}

/** Check mode's writer. It is given no way to reach the cluster. */
export class JournalOnlyWriter implements Writer {
  readonly stores = false;

  constructor(
    readonly journal: string[],
    private readonly signal: AbortSignal,
  ) {}

  async patch<K extends Kind>(kind: K, object: Objects[K], patch: object): Promise<Objects[K]> {
    this.#note("patch", kind, object.metadata);
    return merged(object, patch) as Objects[K];
  }

  async create<K extends Kind>(kind: K, object: NewObject): Promise<Objects[K]> {
    this.#note("create", kind, object.metadata);
    return merged(
      { apiVersion: resources[kind].apiVersion, kind, metadata: { uid: "" } },
      object,
    ) as Objects[K];
  }

  async deleteConfigMap({ metadata }: Objects["ConfigMap"]): Promise<void> {
    this.#note("delete", "ConfigMap", metadata);
  }

  async evict(pod: Pod): Promise<void> {
    this.#note("evict", "Pod", pod.metadata);
  }

  async deletePod(pod: Pod): Promise<void> {
    this.#note("delete", "Pod", pod.metadata);
  }

  #note(verb: string, kind: Kind, address: Address): void {
    this.signal.throwIfAborted();
    this.journal.push(...entryFor(verb, kind, address));
  }
}

/** RFC 7386. */
function merged(target: unknown, patch: unknown): unknown {
  if (!isMapping(patch)) return patch;
  const result = new Map(Object.entries(isMapping(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, merged(result.get(key), value));
  }
  return Object.fromEntries(result);
}
