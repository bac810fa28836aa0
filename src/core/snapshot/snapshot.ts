import { InputError } from "../errors.ts";
import { groupOf, isMapping, pathOf, resources, type Metadata } from "../kube/objects.ts";
import { memo } from "../plan/scheduler/memo.ts";
import { customKindOf, customKinds, customResources, shrinkCustom, type CustomKind } from "./custom.ts";
import { fields, flag, listOf, Misshapen, oneOf, text } from "./mask.ts";
import { missingKinds, olderSnapshot } from "./missing.ts";
import { enforcesPodSecurity, isNeeded, planKinds, shrink, type PlanKind } from "./shrink.ts";
import { hasExternalEtcd, KUBEADM_CONFIG, latestTimeIn } from "./extras.ts";
import type { ClusterState, ObjectsByKind } from "./state.ts";

export const SNAPSHOT_VERSION = 1;

/** What a snapshot has that kubectl's List has not. */
interface Header extends Pick<
  ClusterState,
  "takenAt" | "serverVersion" | "externalEtcd" | "deprecatedApis" | "forbidden"
> {
  version: number;
  /** The kinds that were read, also those of which there are none. */
  kinds?: string[];
}

export interface Snapshot {
  apiVersion: "v1";
  kind: "List";
  slipway: Header;
  items: object[];
}

export function snapshotOf(state: ClusterState): Snapshot {
  const {
    nodes,
    objects,
    custom = {},
    takenAt,
    serverVersion,
    externalEtcd,
    deprecatedApis,
    forbidden,
  } = state;
  const all: ObjectsByKind = { Node: nodes, ...objects };
  const builtIn = planKinds.filter((kind) => all[kind]);
  const operators = customKinds.filter((kind) => custom[kind]);
  const kinds = [...builtIn, ...operators];
  return {
    apiVersion: "v1",
    kind: "List",
    slipway: {
      version: SNAPSHOT_VERSION,
      takenAt,
      serverVersion,
      kinds,
      forbidden,
      externalEtcd,
      deprecatedApis,
    },
    items: [
      ...builtIn.flatMap((kind) =>
        all[kind]!.map((item) => ({ apiVersion: resources[kind].apiVersion, kind, ...item })),
      ),
      ...operators.flatMap((kind): object[] => custom[kind]!),
    ],
  };
}

const header = fields({
  takenAt: text,
  serverVersion: text,
  kinds: listOf(text),
  forbidden: listOf(text),
  externalEtcd: flag,
  deprecatedApis: listOf(
    fields({ group: text, version: text, resource: text, removedIn: text }, [
      "group",
      "version",
      "resource",
      "removedIn",
    ]),
  ),
});
const kindField = fields({
  kind: oneOf("List", ...planKinds),
  apiVersion: oneOf("v1", "apps/v1", "policy/v1"),
});
export const DUMP_COMMAND =
  "kubectl get ns,nodes,pods,pdb,deploy,rs,rc,sts,ds,jobs,hpa,pvc,pv,csinodes,quota,limits,svc," +
  "sa,cm,priorityclasses,runtimeclasses,validatingwebhookconfigurations,mutatingwebhookconfigurations -A -o json";

/** A custom kind may have a built-in one's name, as Knative's Service and Longhorn's Node do. */
function isForeign(name: string, apiVersion: unknown): boolean {
  const group = typeof apiVersion === "string" ? groupOf(apiVersion) : "";
  const kind = planKinds.find((one) => one === name);
  return group.includes(".") && group !== groupOf(kind && resources[kind].apiVersion);
}

/** Collects the objects of a snapshot, or of kubectl's own dump. */
export class SnapshotReader {
  /** By path: of an object that is there twice, the later counts. */
  readonly #objects = new Map<PlanKind | CustomKind, Map<string, unknown>>();
  #externalEtcd: boolean | undefined;
  /** kubectl's dump has no date, so it counts as taken at the latest time that it mentions. */
  #latest = 0;
  /** Items that wait for their list to say what kind they are. */
  #untyped: unknown[] = [];
  /** The last object that was read. */
  #last: { number: number; title?: string } = { number: 0 };
  #header: Omit<Header, "version"> | undefined;

  constructor(private readonly what: string) {}

  item(item: unknown, head: Record<string, unknown>): void {
    if (!isMapping(item))
      throw this.#refusal(`has an item that is not a Kubernetes object: ${this.#place()}`);
    if (head.slipway && !this.#header) this.#readHeader(head.slipway);
    if (item.kind) this.document(item);
    else if (typeof head.kind !== "string") this.#untyped.push(item);
    else this.document({ ...item, apiVersion: head.apiVersion, kind: head.kind.replace(/List$/, "") });
  }

  document(document: unknown): void {
    if (Array.isArray(document)) return this.document({ kind: "List", items: document });
    if (!isMapping(document))
      throw this.#refusal(`is not a dump of Kubernetes objects: make one with ${DUMP_COMMAND}`);
    const { kind, items, metadata, slipway } = document;
    if (typeof kind !== "string" || kind === "")
      throw this.#refusal(
        items
          ? "has a list without a kind, so it may be cut short"
          : `has an object without a kind: ${this.#place(metadata)}`,
      );
    if (!kind.endsWith("List")) return this.#keep(kind, document);

    if (slipway) this.#readHeader(slipway);
    if (isMapping(metadata) && metadata.continue) throw this.#refusal("holds only the first page of a list");
    if (items != null && !Array.isArray(items)) throw this.#refusal("has a list whose items are not a list");
    const listed = planKinds.find((one) => kind === `${one}List`);
    if (listed && !isForeign(listed, document.apiVersion)) memo(this.#objects, listed, () => new Map());
    for (const item of this.#untyped.splice(0).concat(items ?? [])) this.item(item, document);
  }

  finish(): ClusterState {
    const { kinds = [], ...facts } = this.#header ?? {};
    const collect = (wanted: (PlanKind | CustomKind)[]): object =>
      Object.fromEntries(
        wanted
          .filter((kind) => this.#objects.has(kind) || kinds.includes(kind))
          .map((kind) => [kind, [...(this.#objects.get(kind)?.values() ?? [])]]),
      );
    const all: ObjectsByKind = collect(planKinds);
    // A dump may have this one ConfigMap for etcd's sake, and that says nothing of the others.
    if (!kinds.includes("ConfigMap") && all.ConfigMap?.length === 1 && this.#externalEtcd !== undefined)
      delete all.ConfigMap;
    const { Node: nodes, ...objects } = all;
    if (!nodes || !objects.Pod) {
      const lacking = (["Node", "Pod"] as const).filter((kind) => !all[kind]);
      const names = lacking.map((kind) => `${resources[kind].plural} (kind ${kind})`).join(" and no ");
      throw this.#refusal(`has no ${names}: make it with slipway snapshot, or ${DUMP_COMMAND}`);
    }
    const custom: ClusterState["custom"] = collect(customKinds);
    return {
      nodes,
      objects,
      custom,
      externalEtcd: this.#externalEtcd,
      takenAt: this.#latest > 0 ? new Date(this.#latest).toISOString() : undefined,
      ...facts,
      findings: [...missingKinds({ objects, custom }, this.#header), ...olderSnapshot(this.#header)],
    };
  }

  /** A namespace that has yet to come may turn out to enforce Pod Security. */
  #mayEnforce(namespace = "default"): boolean {
    const found = this.#objects.get("Namespace")?.get(namespace) as { metadata: Metadata } | undefined;
    return !found || enforcesPodSecurity(found);
  }

  #readHeader(given: unknown): void {
    const version = isMapping(given) ? given.version : undefined;
    if (typeof version === "number" && version > SNAPSHOT_VERSION)
      throw this.#refusal(`was written by a newer slipway (format ${version}): use that release`);
    if (version !== SNAPSHOT_VERSION) throw this.#refusal("has a damaged header: take it again");
    this.#header = this.#checked("its header", () => header(given) as Header);
  }

  #keep(name: string, object: Record<string, unknown>): void {
    const metadata = object.metadata as Partial<Metadata> | undefined;
    const place = this.#place(metadata);
    const title =
      typeof metadata?.name === "string"
        ? `${name} ${pathOf(metadata as Metadata)}`
        : `the ${name} that is ${place}`;
    this.#last = {
      number: this.#last.number + 1,
      title: typeof metadata?.name === "string" ? title : undefined,
    };
    if (!this.#header?.takenAt) this.#latest = Math.max(this.#latest, latestTimeIn(object));
    if (isForeign(name, object.apiVersion)) {
      const kind = customKindOf(String(object.apiVersion), name);
      if (!kind || customResources[kind].only?.includes(metadata?.name ?? "") === false) return;
      const kept = this.#checked(title, () => shrinkCustom(kind, object));
      memo(this.#objects, kind, () => new Map()).set(pathOf(kept.metadata), kept);
      return;
    }
    this.#checked(place, () => kindField(object));
    if (title === `ConfigMap ${pathOf(KUBEADM_CONFIG)}`) this.#externalEtcd = hasExternalEtcd(object);
    const kind = planKinds.find((one) => one === name);
    if (!kind) return;
    const known = memo(this.#objects, kind, () => new Map());
    const kept = this.#checked(title, () => shrink(kind, object, this.#mayEnforce(metadata?.namespace)));
    if (isNeeded(kind, kept)) known.set(pathOf(kept.metadata), kept);
  }

  /** Where to find the object that is being read: by its number, and its name or else the one before it. */
  #place(metadata?: unknown): string {
    const { number, title } = this.#last;
    const isNamed = isMapping(metadata) && typeof metadata.name === "string";
    const hint = isNamed ? ` (${pathOf(metadata as unknown as Metadata)})` : title ? ` (after ${title})` : "";
    return `object ${number + 1}${hint}`;
  }

  #checked<T>(title: string, read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Misshapen)) throw error;
      throw this.#refusal(`is faulty: in ${title}, ${error.path.join(".")} ${error.message}`);
    }
  }

  #refusal(fault: string): InputError {
    return new InputError(`${this.what} ${fault}`);
  }
}
