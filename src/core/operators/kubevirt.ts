import { conditionOf, type Pod } from "../kube/objects.ts";
import { controllerOf } from "../kube/pods.ts";
import { isOwnedBy, labelOf, objectOf, type Operator, type OperatorView } from "./operator.ts";

const REMEDY =
  "make the VM able to migrate, stop it before the roll, or set its evictionStrategy to LiveMigrateIfPossible";

/** It holds a running VM's hotplugged disks, comes back if it is evicted, and is deleted with the VM's pod. */
export function isHotplugPod(pod: Pod): boolean {
  return labelOf(pod, "kubevirt.io") === "hotplug-disk" && isOwnedBy(pod, "Pod");
}

interface Machine {
  strategy?: string;
  cannotMigrate?: { reason?: string };
  /** It writes to a disk that lives in its pod's emptyDir volumes. */
  hasLocalDisk: boolean;
}

function machineOf(view: Pick<OperatorView, "pod" | "custom">): Machine {
  const machine = objectOf(view, "VirtualMachineInstance", controllerOf(view.pod)?.name);
  const condition = machine && conditionOf(machine, "LiveMigratable");
  return {
    strategy:
      machine?.spec?.evictionStrategy ?? view.custom.KubeVirt?.[0]?.spec?.configuration?.evictionStrategy,
    cannotMigrate: condition?.status === "False" ? condition : undefined,
    hasLocalDisk: (machine?.spec?.volumes ?? []).some(
      (one) => one.emptyDisk ?? one.containerDisk ?? one.ephemeral,
    ),
  };
}

export const kubeVirt: Operator = {
  name: "KubeVirt",
  runs: (pod) => labelOf(pod, "kubevirt.io") === "virt-launcher",
  reads: ["VirtualMachineInstance", "KubeVirt"],
  denials: {
    later: /triggered evacuation|Evacuation in progress/i,
    never: { words: /not live-migratable/, remedy: REMEDY },
  },

  cureForDowntime: "make the VM able to migrate, and set its evictionStrategy to LiveMigrate",

  // A migration copies such a disk. Under LiveMigrate, a VM that cannot migrate is not evicted at all.
  emptyDirsAreScratch(view) {
    const { strategy, cannotMigrate, hasLocalDisk } = machineOf(view);
    return (
      !hasLocalDisk || strategy === "LiveMigrate" || (strategy === "LiveMigrateIfPossible" && !cannotMigrate)
    );
  },

  lifts({ budget }, view) {
    const isOwn =
      isOwnedBy(budget, "VirtualMachineInstance") ||
      budget.metadata.name.startsWith("kubevirt-disruption-budget-");
    if (!isOwn) return undefined;
    return machineOf(view).strategy === "External"
      ? "only marks the VM, as its evictionStrategy is External: another controller must move or stop it"
      : "migrates the VM to another node once the eviction is asked for";
  },

  blocks(view, held) {
    const { strategy = held && "LiveMigrate", cannotMigrate } = machineOf(view);
    if (strategy !== "LiveMigrate" || !cannotMigrate) return undefined;
    const why = cannotMigrate.reason ? ` (${cannotMigrate.reason})` : "";
    return { cause: `its VM may leave only by live migration, and cannot migrate${why}`, remedy: REMEDY };
  },

  migrates(view, held) {
    const { strategy = held ? "LiveMigrate" : "", cannotMigrate } = machineOf(view);
    return strategy.startsWith("LiveMigrate") && !cannotMigrate;
  },
};
