import { Api, ignoring, type Manifest } from "../sandbox/api.ts";
import { currentSandbox } from "../sandbox/sandbox.ts";

const NAMESPACED = {
  v1: "Pod PersistentVolumeClaim ConfigMap Secret Service ServiceAccount Event ResourceQuota LimitRange ReplicationController",
  "apps/v1": "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision",
  "batch/v1": "Job CronJob",
  "policy/v1": "PodDisruptionBudget",
  "autoscaling/v2": "HorizontalPodAutoscaler",
  "coordination.k8s.io/v1": "Lease",
  "rbac.authorization.k8s.io/v1": "Role RoleBinding",
};

const CLUSTER_WIDE = {
  v1: "Node Namespace PersistentVolume",
  "storage.k8s.io/v1": "StorageClass VolumeAttachment CSIDriver CSINode",
  "scheduling.k8s.io/v1": "PriorityClass",
  "node.k8s.io/v1": "RuntimeClass",
  "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
  "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
};

export const NAMESPACED_KINDS = Object.values(NAMESPACED).flatMap((kinds) => kinds.split(" "));

const resources = new Map<string, { apiVersion: string; plural: string; namespaced: boolean }>();
for (const table of [NAMESPACED, CLUSTER_WIDE]) {
  for (const [apiVersion, kinds] of Object.entries(table)) {
    for (const kind of kinds.split(" ")) {
      const plural = kind.toLowerCase() + (kind.endsWith("s") ? "es" : "s");
      resources.set(kind, { apiVersion, plural, namespaced: table === NAMESPACED });
    }
  }
}

function resourceOf(kind: string) {
  const resource = resources.get(kind);
  if (!resource)
    throw new Error(`Unknown kind ${kind}: add it to test/support/objects.ts, or create its CRD first`);
  return resource;
}

export const ALL_NAMESPACES = "";

/** An object as the API returned it, or `[kind, name]`, or `[kind, name, namespace]`. */
export type Target = Manifest | [kind: string, name: string, namespace?: string];

export interface ListOptions {
  namespace?: string;
  labels?: Record<string, string>;
  fields?: string;
}

/** Reads and writes any object as the fixtures' user, who is not audited. */
export class Objects {
  readonly sandbox = currentSandbox();
  readonly api = new Api(this.sandbox.server, this.sandbox.authority.cert, this.sandbox.adminToken);
  /** Where a namespaced object goes, and is looked for, unless it says otherwise. */
  readonly namespace: string;
  protected readonly created: Manifest[] = [];

  constructor(namespace: string) {
    this.namespace = namespace;
  }

  /** `apiVersion` may be left out. */
  async create(manifest: Manifest): Promise<Manifest> {
    const { apiVersion } = resourceOf(manifest.kind);
    const path = this.collectionPath(manifest.kind, manifest.metadata.namespace);
    const object = await this.api.post(path, { apiVersion, ...manifest });
    this.created.push(object);
    if (object.kind === "CustomResourceDefinition") {
      const { group, names, scope, versions } = object.spec;
      const served = `${group}/${versions[0].name}`;
      resources.set(names.kind, {
        apiVersion: served,
        plural: names.plural,
        namespaced: scope === "Namespaced",
      });
    }
    return object;
  }

  get(target: Target): Promise<Manifest> {
    return this.api.get(this.pathOf(target));
  }

  /** Undefined if it is gone. An object that was replaced under the same name is gone. */
  async find(target: Target): Promise<Manifest | undefined> {
    const found = await this.get(target).catch(ignoring(404));
    const uid = Array.isArray(target) ? undefined : target.metadata.uid;
    return uid && found?.metadata.uid !== uid ? undefined : found;
  }

  async list(kind: string, { namespace, labels = {}, fields = "" }: ListOptions = {}): Promise<Manifest[]> {
    const labelSelector = Object.entries(labels)
      .map((pair) => pair.join("="))
      .join();
    const query = new URLSearchParams({ labelSelector, fieldSelector: fields });
    const { items, apiVersion } = await this.api.get(`${this.collectionPath(kind, namespace)}?${query}`);
    return items.map((item: Manifest) => ({ apiVersion, kind, ...item }));
  }

  /** A JSON merge patch. */
  patch(target: Target, patch: Manifest): Promise<Manifest> {
    return this.api.patch(this.pathOf(target), patch);
  }

  patchStatus(target: Target, status: Manifest): Promise<Manifest> {
    return this.api.patch(`${this.pathOf(target)}/status`, { status });
  }

  /** An ordinary delete: it honours grace periods and finalizers, and does not wait. */
  async delete(target: Target, options?: Manifest): Promise<void> {
    await this.api.delete(this.pathOf(target), options).catch(ignoring(404));
  }

  /** Takes the object away at once, past its grace period and its finalizers. */
  async remove(target: Target): Promise<void> {
    const path = this.pathOf(target);
    const options = { gracePeriodSeconds: 0, propagationPolicy: "Background" };
    const { metadata } = (await this.api.delete(path, options).catch(ignoring(404))) ?? {};
    if (!metadata?.finalizers?.length) return;
    await this.api
      .patch(path, { metadata: { uid: metadata.uid, finalizers: null } })
      .catch(ignoring(404, 409, 422));
  }

  collectionPath(kind: string, namespace = this.namespace): string {
    const { apiVersion, plural, namespaced } = resourceOf(kind);
    const scope = namespaced && namespace !== ALL_NAMESPACES ? `/namespaces/${namespace}` : "";
    return `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}${scope}/${plural}`;
  }

  pathOf(target: Target): string {
    const [kind, name, namespace] = Array.isArray(target)
      ? target
      : [target.kind, target.metadata.name, target.metadata.namespace];
    return `${this.collectionPath(kind, namespace)}/${name}`;
  }
}
