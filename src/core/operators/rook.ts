import type { BuiltInGate } from "../gates/gate.ts";
import { isFinished } from "../kube/pods.ts";
import type { CustomObject } from "../snapshot/custom.ts";
import { listed } from "../text.ts";
import { labelOf, type Operator } from "./operator.ts";

const OSD = "rook-ceph-osd";

/** Ceph's health checks for data that is degraded or at risk, and for a daemon that is down. */
const DANGERS = [
  /DOWN$|DEGRADED|DAMAGE|FULL$/,
  /^(PG_AVAILABILITY|OBJECT_UNFOUND|OSD_SCRUB_ERRORS|OSD_UNREACHABLE|DEVICE_HEALTH_TOOMANY)$/,
  /^(MON_CLOCK_SKEW|MON_NETSPLIT|RECOVERING_STRETCH_MODE)$/,
  /^(FS_WITH_FAILED_MDS|MDS_INSUFFICIENT_STANDBY|MDS_UP_LESS_THAN_MAX)$/,
];
/** Flags of the whole cluster that stop it, hide an OSD that is down, or keep data from recovering. */
const DANGEROUS_FLAGS = /pause|full|noup|nodown|noin|nobackfill|norecover/;

export const rookCephGate: BuiltInGate = {
  name: "rook-ceph",
  resource: { api_version: "ceph.rook.io", kind: "CephCluster" },
  checked_at: "status.ceph.lastChecked",
  check({ status }) {
    const { health, details } = (status as CustomObject<"CephCluster">["status"])?.ceph ?? {};
    if (!health) return { why: "status.ceph.health is not set" };
    // A check that is muted in Ceph leaves the health OK, but is still listed.
    const checks = Object.entries(details ?? {});
    const dangers = checks.filter(
      ([code, { severity, message = "" }]) =>
        DANGERS.some((danger) => danger.test(code)) ||
        (code === "OSDMAP_FLAGS" && DANGEROUS_FLAGS.test(message)) ||
        (severity === "HEALTH_ERR" && health === "HEALTH_ERR"),
    );
    const isKnown = health === "HEALTH_OK" || (health === "HEALTH_WARN" && checks.length > 0);
    if (isKnown && dangers.length === 0) return { warnings: checks.map(([code]) => code) };
    const causes = dangers.map(([code, { message }]) => `; ${code}: ${message}`).join("");
    return { why: `status.ceph.health is "${health}"${causes}` };
  },
};

export const rook: Operator = {
  name: "Rook",
  gate: rookCephGate,
  runs: (pod) => labelOf(pod, "app") === OSD,
  companions: ({ metadata }) => ({ label: "app", value: OSD, namespace: metadata.namespace }),

  lifts({ budget: { metadata } }) {
    if (metadata.name === OSD) return "deletes it once the node's first OSD is down, which frees the others";
    return metadata.name.startsWith(`${OSD}-`)
      ? "deletes it once every OSD is up and the placement groups are clean"
      : undefined;
  },

  blocks(view, held) {
    if (!held || held.budget.metadata.name === OSD) return undefined;
    const down = view.companions?.filter((one) => !isFinished(one) && !view.isUp(one)) ?? [];
    if (down.length === 0) return undefined;
    return {
      code: "BudgetExhausted",
      cause: `it guards this failure domain while another OSD is down, and ${listed(down.map(({ metadata }) => metadata.name))} is not ready`,
      remedy: "fix the OSDs that are not ready, or wait until Ceph has moved their data",
    };
  },
};
