import { ignoring, type Manifest } from "../sandbox/api.ts";
import { controlPlane, kubelet } from "../sandbox/sandbox.ts";
import { waitFor } from "../sandbox/wait.ts";
import type { Fixtures } from "./fixtures.ts";
import { ALL_NAMESPACES, NAMESPACED_KINDS } from "./objects.ts";

const BUILT_IN_NAMESPACES = ["default", "kube-system", "kube-public", "kube-node-lease"];
const OWNERS = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"];
const WEBHOOKS = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];
const CLUSTER_WIDE = ["Node", "PersistentVolume", "StorageClass", "CSIDriver", "CSINode", "PriorityClass"];
const DEFINITION = "CustomResourceDefinition";
const AT_ONCE = "gracePeriodSeconds=0&propagationPolicy=Background";

const nameOf = (object: Manifest): string => object.metadata.name;

/** Removes what the test created. If it had the cluster to itself, removes everything else too. */
export async function cleanUp(cluster: Fixtures, created: Manifest[]): Promise<void> {
  const removeAll = (objects: Manifest[]) => Promise.all(objects.map((object) => cluster.remove(object)));
  const everyOf = async (kinds: string[], namespace = ALL_NAMESPACES): Promise<Manifest[]> =>
    (await Promise.all(kinds.map((kind) => cluster.list(kind, { namespace })))).flat();
  const ours = async (kinds: string[]): Promise<Manifest[]> =>
    cluster.shared ? created.filter(({ kind }) => kinds.includes(kind)) : everyOf(kinds);

  if (!cluster.shared) {
    await endRecycling(cluster, created);
    await controlPlane.resumeControllers();
    await controlPlane.startApiServer();
  }
  await removeAll(await ours(WEBHOOKS));
  await Promise.all((await ours([DEFINITION])).map((definition) => removeDefinition(cluster, definition)));
  const namespaces = (await ours(["Namespace"]))
    .map(nameOf)
    .filter((name) => !BUILT_IN_NAMESPACES.includes(name));
  const isElsewhere = ({ kind, metadata }: Manifest): boolean =>
    ![...WEBHOOKS, ...CLUSTER_WIDE, "Namespace"].includes(kind) && !namespaces.includes(metadata.namespace);
  await kubelet.retire(
    cluster.shared ? { nodes: cluster.nodeNames, namespaces, mark: cluster.id } : undefined,
  );
  await Promise.all(namespaces.map((namespace) => removeNamespace(cluster, namespace)));
  await removeAll(created.filter(isElsewhere));
  if (!cluster.shared) {
    await removeAll(await everyOf([...OWNERS, "PodDisruptionBudget", "PersistentVolumeClaim"]));
    await removeAll(await everyOf(["Pod"]));
    const stored = await everyOf(["ConfigMap", "Lease"], "kube-system");
    await removeAll(stored.filter((object) => nameOf(object).startsWith("slipway-")));
    await awaitDetaches(cluster);
  }
  await removeAll((await ours(CLUSTER_WIDE)).filter((object) => !nameOf(object).startsWith("system-")));
  if (cluster.shared) return;
  await removeAll(await everyOf(["VolumeAttachment", "Pod"]));
  await cluster.api.delete(cluster.collectionPath("Event", "default"));
  await cluster.api.delete(cluster.collectionPath("Lease", "kube-node-lease"));
}

/**
 * A recycle outlives its volume, and would create or delete a recycler pod during the next test.
 * Only a new controller manager is sure to have none under way.
 */
async function endRecycling(cluster: Fixtures, created: Manifest[]): Promise<void> {
  const volumes = created.filter(({ spec }) => spec?.persistentVolumeReclaimPolicy === "Recycle");
  if (volumes.length === 0) return;
  await controlPlane.pauseControllers();
  await Promise.all(volumes.map((volume) => cluster.remove(volume)));
  await controlPlane.stopApiServer();
}

/** With its objects, which would otherwise stay in etcd and come back with the next such definition. */
async function removeDefinition(cluster: Fixtures, definition: Manifest): Promise<void> {
  const { group, versions, names } = definition.spec;
  const [{ name: version }] = versions;
  const left = await cluster.api.get(`/apis/${group}/${version}/${names.plural}`).catch(ignoring(404));
  await Promise.all(left?.items.map((object: Manifest) => cluster.remove(object)) ?? []);
  await cluster.delete(definition);
  await cluster.waitUntilGone(definition);
}

/** Does the namespace controller's work, which would take it over five seconds. */
async function removeNamespace(cluster: Fixtures, namespace: string): Promise<void> {
  const purge = (kinds: string[]) =>
    Promise.all(
      kinds.map((kind) => cluster.api.delete(`${cluster.collectionPath(kind, namespace)}?${AT_ONCE}`)),
    );
  const removeStragglers = async () => {
    for (const kind of ["ReplicaSet", "Pod", "PersistentVolumeClaim"])
      await Promise.all((await cluster.list(kind, { namespace })).map((object) => cluster.remove(object)));
  };
  const path = cluster.pathOf(["Namespace", namespace]);
  await cluster.api.delete(path).catch(ignoring(404, 409));
  await purge(OWNERS);
  await purge(NAMESPACED_KINDS.filter((kind) => !OWNERS.includes(kind)));
  // Once the namespace has gone, a finalizer can no longer be taken off.
  await removeStragglers();
  const finalized = { metadata: { name: namespace }, spec: { finalizers: [] } };
  await cluster.api.request("PUT", `${path}/finalize`, finalized).catch(ignoring(404));
  // What a controller made meanwhile.
  await removeStragglers();
}

/** Otherwise the controller would report this test's volumes on the next test's node of the same name. */
async function awaitDetaches(cluster: Fixtures): Promise<void> {
  const isDetached = async () =>
    (await cluster.list("Node")).every((node) => !node.status.volumesAttached?.length);
  // A test may have written that status itself, and then no controller clears it.
  await waitFor("volumes to detach", isDetached, { timeoutMs: 1500 }).catch(() => undefined);
}
