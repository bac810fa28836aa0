import { accept, nodeName, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "wait_for_unmount",
  summary: "Wait until a drained node has let go of its volumes",
  description: [
    "Watches the node's attached and in-use volumes and its VolumeAttachments. NFS and tmpfs never show there, " +
      "so it also judges the node's mount table where one is given. It never unmounts anything.",
    "Volumes of pods that are still active on the node are not waited for. A persistent volume that remains " +
      "is an error; a leaked secret, projected or memory mount is a warning.",
  ],
  patience: 20,
  options: {
    name: nodeName,
    timeout,
    mountinfo: {
      type: "text",
      description:
        "The node's mount table: mountinfo, /proc/mounts or the output of mount, as text or as the base64 of slurp. " +
        "It is judged once, when the API shows the node clear.",
    },
    mountinfo_path: {
      type: "path",
      description:
        "A file with the node's mount table, on the machine that runs this. It is read again while waiting.",
    },
    kubelet_root: {
      type: "string",
      description:
        "Count only the mounts under this kubelet directory. Where omitted, any is recognised by its layout.",
    },
    accept,
  },
  exclusive: [["mountinfo", "mountinfo_path"]],
  returns: {
    volumes: {
      type: "list",
      description: "The volumes still attached or in use: name, claim, pod, in_use, attachment and reason.",
    },
    mounts: {
      type: "list",
      description:
        "The mounts that remain: path, type, plugin, volume, claim, pod, pod_uid, blocking, and a pattern " +
        "that grep -F finds in the node's table while the mount is there. " +
        "At most 1000 that block, and 1000 that do not.",
    },
    sources: { type: "list", description: "What was consulted: api, and mount_table where one was given." },
  },
  examples: { "Wait until the volumes are detached": { name: "node1", timeout: "5m" } },
});
