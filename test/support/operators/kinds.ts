import { conditionOf, ignoring } from "../../sandbox/api.ts";
import type { Fixtures } from "../fixtures.ts";

const SCALED_BY_INSTANCES = {
  scale: { specReplicasPath: ".spec.instances", statusReplicasPath: ".status.instances" },
};

const KINDS = {
  Volume: ["longhorn.io", "v1beta2", "volumes"],
  Replica: ["longhorn.io", "v1beta2", "replicas"],
  InstanceManager: ["longhorn.io", "v1beta2", "instancemanagers"],
  Setting: ["longhorn.io", "v1beta2", "settings"],
  Cluster: ["postgresql.cnpg.io", "v1", "clusters", SCALED_BY_INSTANCES],
  CephCluster: ["ceph.rook.io", "v1", "cephclusters"],
  postgresql: ["acid.zalan.do", "v1", "postgresqls"],
  StrimziPodSet: ["core.strimzi.io", "v1beta2", "strimzipodsets"],
  Elasticsearch: ["elasticsearch.k8s.elastic.co", "v1", "elasticsearches"],
  VirtualMachineInstance: ["kubevirt.io", "v1", "virtualmachineinstances"],
} as const;

export type OperatorKind = keyof typeof KINDS;

/**
 * Defines operators' kinds, under their real names, until the cluster is closed. They take any field, and
 * `status` is written with `create` or `patch`. Every roll sees them, so a test that calls this runs alone.
 */
export async function installKinds(cluster: Fixtures, ...kinds: OperatorKind[]): Promise<void> {
  const install = async (kind: OperatorKind): Promise<void> => {
    const [group, version, plural, subresources] = KINDS[kind];
    const name = `${plural}.${group}`;
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const versions = [{ name: version, served: true, storage: true, schema, subresources }];
    await cluster
      .create({
        kind: "CustomResourceDefinition",
        metadata: { name },
        spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
      })
      .catch(ignoring(409));
    await cluster.waitFor(
      ["CustomResourceDefinition", name],
      (now) => conditionOf(now, "Established")?.status === "True",
    );
  };
  await Promise.all(kinds.map(install));
}
