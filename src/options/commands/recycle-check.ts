import { accept, failOn, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "recycle_check",
  summary: "Check that released volumes are recycled, deleted or retained",
  description: [
    "Gives each PersistentVolume a verdict under its reclaim policy, and waits for a reclaim that is under way. " +
      "The cause of a failure comes from the volume's status, its events and its recycler pod. It only reads.",
  ],
  patience: 20,
  options: {
    volumes: { type: "list", description: "The PersistentVolumes to check, by name; all where omitted." },
    selector: {
      type: "selector",
      flags: ["selector", "l"],
      description: "A label selector for the volumes.",
    },
    timeout: { ...timeout, default: 30, description: "How long a reclaim may take; 0 for no limit." },
    known_broken: {
      type: "list",
      description:
        "Names or UIDs of volumes that are known to be broken. They only warn, and are not waited for.",
    },
    fail_on: failOn,
    accept,
  },
  returns: {
    volumes: {
      type: "list",
      description:
        "Each volume's name, phase and policy, and its verdict: Healthy, Deleted, or a finding's code.",
    },
  },
  examples: {
    "Check every volume": {},
    "Report on the NFS volumes without failing": { selector: "storage=nfs", timeout: "2m", fail_on: "never" },
  },
});
