import { ApiError, hasStatus } from "../../core/errors.ts";
import type { GatedObject, GateResource } from "../../core/gates/gate.ts";
import type { Reader, Resource } from "../../ports.ts";

interface Group {
  name: string;
  /** The preferred one comes first. */
  versions: { version: string }[];
}

interface Collection extends Resource {
  namespaced: boolean;
}

/** Lists objects of any kind. It remembers what discovery has said, so later looks only list. */
export class ObjectFinder {
  #groups: Promise<Group[]> | undefined;
  readonly #collections = new Map<string, Collection>();

  /** Undefined where the cluster does not serve the kind. */
  async list(read: Reader, resource: GateResource): Promise<GatedObject[] | undefined> {
    const key = `${resource.api_version} ${resource.kind}`;
    const collection = this.#collections.get(key) ?? (await this.#discover(read, resource));
    if (!collection) return undefined;
    this.#collections.set(key, collection);

    const { namespace, name, selector } = resource;
    const query = {
      namespace: collection.namespaced ? namespace : undefined,
      labelSelector: selector,
      fieldSelector: name && `metadata.name=${name}`,
    };
    const objects = await read.listAny(collection, query, (item) => ({
      ...item,
      metadata: { ...item.metadata, managedFields: [] },
    }));
    if (objects) return objects;
    this.#collections.delete(key);
    throw new ApiError(404, `${collection.apiVersion} no longer serves ${collection.plural}`);
  }

  async #discover(read: Reader, { api_version, kind }: GateResource): Promise<Collection | undefined> {
    for (const root of await this.#rootsOf(read, api_version)) {
      const found = await read.fetch<{ resources?: { name: string; kind: string; namespaced: boolean }[] }>(
        root,
      );
      const resource = found?.resources?.find(
        (one) => one.kind.toLowerCase() === kind.toLowerCase() && !one.name.includes("/"),
      );
      if (resource)
        return {
          apiVersion: root.slice(1).join("/"),
          plural: resource.name,
          namespaced: resource.namespaced,
        };
    }
    return undefined;
  }

  async #rootsOf(read: Reader, apiVersion: string): Promise<string[][]> {
    if (apiVersion === "v1") return [["api", "v1"]];
    if (apiVersion.includes("/")) return [["apis", ...apiVersion.split("/")]];
    this.#groups ??= read.fetch<{ groups?: Group[] }>(["apis"]).then(
      (list) => list?.groups ?? [],
      (error: unknown) => {
        if (!hasStatus(error, 403)) this.#groups = undefined;
        throw error;
      },
    );
    const group = (await this.#groups).find(({ name }) => name === apiVersion);
    return group?.versions.map(({ version }) => ["apis", apiVersion, version]) ?? [];
  }
}
