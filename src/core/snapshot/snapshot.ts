import { InputError } from "../errors.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { isMapping, pathOf, resources, type Metadata, type Pod } from "../kube/objects.ts";
import { controllerOf, isDaemon, workloadOf } from "../kube/pods.ts";
import { memo } from "../plan/scheduler/memo.ts";
import { requiredPeerTerms } from "../plan/scheduler/peers.ts";
import { fields, listOf, Misshapen, oneOf, text } from "./mask.ts";
import { isNeeded, planKinds, shrink, type PlanKind } from "./shrink.ts";
import { losses, type ClusterState, type ObjectsByKind } from "./state.ts";

export const SNAPSHOT_VERSION = 1;

/** What a snapshot has that kubectl's List has not. */
interface Header {
  version: number;
  takenAt?: string;
  serverVersion?: string;
  /** The kinds that were read, also those of which there are none. */
  kinds?: string[];
}

export interface Snapshot {
  apiVersion: "v1";
  kind: "List";
  slipway: Header;
  items: object[];
}

export function snapshotOf({ nodes, objects, takenAt, serverVersion }: ClusterState): Snapshot {
  const all: ObjectsByKind = { Node: nodes, ...objects };
  const kinds = planKinds.filter((kind) => all[kind]);
  return {
    apiVersion: "v1",
    kind: "List",
    slipway: { version: SNAPSHOT_VERSION, takenAt, serverVersion, kinds },
    items: kinds.flatMap((kind) =>
      all[kind]!.map((item) => ({ apiVersion: resources[kind].apiVersion, kind, ...item })),
    ),
  };
}

const header = fields({ takenAt: text, serverVersion: text, kinds: listOf(text) });
const kindField = fields({ kind: oneOf(...planKinds), apiVersion: oneOf("v1", "apps/v1", "policy/v1") });
export const DUMP_COMMAND = "kubectl get nodes,pods,pdb,deploy,rs,rc,sts,ds,hpa,pvc,pv,ns -A -o json";

/** Collects the objects of a snapshot, or of kubectl's own dump. */
export class SnapshotReader {
  /** By path: of an object that is there twice, the later counts. */
  readonly #objects = new Map<PlanKind, Map<string, unknown>>();
  /** Items that wait for their list to say what kind they are. */
  #untyped: unknown[] = [];
  #header: Omit<Header, "version"> | undefined;

  constructor(private readonly what: string) {}

  item(item: unknown, head: Record<string, unknown>): void {
    if (!isMapping(item)) throw this.#refusal("has an item that is not a Kubernetes object");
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
        items ? "has a list without a kind, so it may be cut short" : "has an object without a kind",
      );
    if (!kind.endsWith("List")) return this.#keep(kind, document);

    if (slipway) this.#readHeader(slipway);
    if (isMapping(metadata) && metadata.continue) throw this.#refusal("holds only the first page of a list");
    if (items != null && !Array.isArray(items)) throw this.#refusal("has a list whose items are not a list");
    const listed = planKinds.find((one) => kind === `${one}List`);
    if (listed) memo(this.#objects, listed, () => new Map());
    for (const item of this.#untyped.splice(0).concat(items ?? [])) this.item(item, document);
  }

  finish(): ClusterState {
    const { takenAt, serverVersion, kinds = [] } = this.#header ?? {};
    const all: ObjectsByKind = Object.fromEntries(
      planKinds
        .filter((kind) => this.#objects.has(kind) || kinds.includes(kind))
        .map((kind) => [kind, [...(this.#objects.get(kind)?.values() ?? [])]]),
    );
    const { Node: nodes, ...objects } = all;
    if (!nodes || !objects.Pod) {
      const lacking = (["Node", "Pod"] as const).filter((kind) => !all[kind]);
      const names = lacking.map((kind) => `${resources[kind].plural} (kind ${kind})`).join(" and no ");
      throw this.#refusal(`has no ${names}: make it with slipway snapshot, or ${DUMP_COMMAND}`);
    }
    return {
      nodes,
      objects,
      serverVersion,
      takenAt,
      findings: missingKinds(objects, objects.Pod, Boolean(this.#header)),
    };
  }

  #readHeader(given: unknown): void {
    const version = isMapping(given) ? given.version : undefined;
    if (typeof version === "number" && version > SNAPSHOT_VERSION)
      throw this.#refusal(`was written by a newer slipway (format ${version}): use that release`);
    if (version !== SNAPSHOT_VERSION) throw this.#refusal("has a damaged header: take it again");
    this.#header = this.#checked("its header", () => header(given) as Header);
  }

  #keep(name: string, object: Record<string, unknown>): void {
    // A custom kind may have a built-in one's name.
    if (/^[^/]*\.[^/]*\//.test(String(object.apiVersion))) return;
    this.#checked("an object", () => kindField(object));
    const kind = planKinds.find((one) => one === name);
    if (!kind) return;
    const known = memo(this.#objects, kind, () => new Map());
    const metadata = object.metadata as Partial<Metadata> | undefined;
    const title =
      typeof metadata?.name === "string" ? `${kind} ${pathOf(metadata as Metadata)}` : `a ${kind}`;
    const kept = this.#checked(title, () => shrink(kind, object));
    if (isNeeded(kind, kept)) known.set(pathOf(kept.metadata), kept);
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

/** kubectl leaves no trace of a kind of which there are none, so a kind is missed only where it could matter. */
function missingKinds(objects: ClusterState["objects"], pods: Pod[], wasForbidden: boolean): Finding[] {
  const owns = (kind: string) => (): boolean =>
    pods.some((pod) => workloadOf(pod)?.kind === kind && !controllerOf(pod)?.apiVersion?.includes("."));
  const matters: Record<keyof typeof losses, () => boolean> = {
    PodDisruptionBudget: () => true,
    Deployment: owns("Deployment"),
    ReplicaSet: owns("ReplicaSet"),
    ReplicationController: owns("ReplicationController"),
    StatefulSet: owns("StatefulSet"),
    DaemonSet: () => pods.some(isDaemon),
    HorizontalPodAutoscaler: owns("Deployment"),
    PersistentVolumeClaim: () =>
      pods.some(({ spec }) => spec?.volumes?.some((volume) => volume.persistentVolumeClaim)),
    PersistentVolume: () => objects.PersistentVolumeClaim?.some(({ spec }) => spec?.volumeName) ?? false,
    Namespace: () =>
      pods.some(({ spec }) =>
        [...requiredPeerTerms(spec, "podAffinity"), ...requiredPeerTerms(spec, "podAntiAffinity")].some(
          (term) => term.namespaceSelector,
        ),
      ),
  };
  return (Object.keys(losses) as (keyof typeof losses)[])
    .filter((kind) => !objects[kind] && matters[kind]())
    .map((kind) => {
      const { plural } = resources[kind];
      const remedy = wasForbidden
        ? `take the snapshot with an account that may list ${plural}`
        : `if the cluster has any, add ${plural} to the dump`;
      return finding(
        "warning",
        "NotChecked",
        { kind, name: "*" },
        `the snapshot has no ${plural}, so ${losses[kind]}`,
        remedy,
      );
    });
}
