import type { Manifest } from "../sandbox/api.ts";
import type { Restart } from "../sandbox/kubelet/kubelet.ts";
import { kubeletTask } from "./runners.ts";

/** A task for a playbook of `cluster.runPlaybook`: restarts the host in the way given. */
export const restartTask = (restart: Restart): Manifest => ({
  ...kubeletTask(`'${JSON.stringify(restart, null, 1).replace(/\s+/g, " ")}'`),
  name: "Restart the host",
});
