/** One thing that plugins/plugin_utils/survey.sh found on a host. Of two settings, the later one holds. */
export interface Fact {
  /** Whose files it is from. A host may keep those of a distribution that it no longer runs. */
  program: "host" | "kubelet" | "k3s" | "rke2";
  /**
   * The value is, for `cgroup`, 1 or 2; for `flag`, a kubelet flag's name; for `switch`, NAME=BOOLEAN, of a
   * feature gate or failCgroupV1; for `certificate`, when it expires; for `etcd`, its version.
   */
  kind: "cgroup" | "flag" | "switch" | "certificate" | "etcd" | "read" | "unread";
  value: string;
  file: string;
}

export interface Survey {
  facts: Fact[];
  /** The causes that the upgrade says it removes itself. */
  fixes: string[];
}
