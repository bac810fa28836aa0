import { command as drain } from "../options/commands/drain.ts";
import { command as installCollection } from "../options/commands/install-collection.ts";
import { command as manageNode } from "../options/commands/manage-node.ts";
import { command as waitForUnmount } from "../options/commands/wait-for-unmount.ts";
import { command as recycleCheck } from "../options/commands/recycle-check.ts";
import { command as waitForWorkloads } from "../options/commands/wait-for-workloads.ts";
import { healthCheck } from "./health-check.ts";
import { plan } from "./plan.ts";
import { rollCommands } from "./roll.ts";
import { snapshot } from "./snapshot.ts";
import { subcommand, type Subcommand } from "./subcommand.ts";
import { podTable } from "./text.ts";

const manageNodeStep = async (): Promise<typeof import("../steps/drain/manage-node.ts").manageNode> =>
  (await import("../steps/drain/manage-node.ts")).manageNode;

/** In the order that help lists them. */
export const subcommands: Record<string, Subcommand> = {
  plan,
  snapshot,
  drain: subcommand({
    command: drain,
    step: async () => (await import("../steps/drain/drain.ts")).drain,
    operands: { label: "NODE", one: "name", many: "nodes" },
    examples: [
      ["drain node1 --ignore-daemonsets --dry-run", "See what would go, and what would block"],
      ["drain node1 --ignore-daemonsets --surge --timeout 5m", "Drain, keeping single replicas up"],
    ],
    present: async ({ pods }, { output, usual }) =>
      output === "text" && pods?.length ? `${podTable(pods)}\n${usual}` : undefined,
  }),
  ...rollCommands,
  cordon: subcommand({
    command: manageNode,
    step: manageNodeStep,
    summary: "Mark nodes unschedulable",
    operands: { label: "NODE", many: "node" },
    preset: { schedulable: false },
    only: ["selector", "timeout"],
    examples: [["cordon node1 node2", "Cordon two nodes"]],
  }),
  uncordon: subcommand({
    command: manageNode,
    step: manageNodeStep,
    summary: "Mark nodes schedulable",
    operands: { label: "NODE", many: "node" },
    preset: { schedulable: true },
    only: ["selector", "owned_only", "timeout"],
    examples: [["uncordon node1 --owned-only", "Lift the cordon only if slipway set it"]],
  }),
  "manage-node": subcommand({
    command: manageNode,
    step: manageNodeStep,
    operands: { label: "NODE", many: "node" },
    examples: [["manage-node node1 --list-pods -o json", "Print a node's pods"]],
  }),
  "wait-for-unmount": subcommand({
    command: waitForUnmount,
    step: async () => (await import("../steps/storage/wait-for-unmount.ts")).waitForUnmount,
    operands: { label: "NODE", one: "name" },
    examples: [["wait-for-unmount node1 --timeout 5m", "Wait until a drained node's volumes are detached"]],
  }),
  "recycle-check": subcommand({
    command: recycleCheck,
    step: async () => (await import("../steps/storage/recycle-check.ts")).recycleCheck,
    operands: { label: "VOLUME", many: "volumes" },
    examples: [["recycle-check --timeout 2m", "Check that every released volume is reclaimed"]],
  }),
  "wait-for-workloads": subcommand({
    command: waitForWorkloads,
    step: async () => (await import("../steps/workloads/wait-for-workloads.ts")).waitForWorkloads,
    examples: [
      ["wait-for-workloads -n default", "Wait until a namespace's workloads are ready"],
      ["wait-for-workloads --node node1", "Wait for a node and its DaemonSet pods"],
    ],
  }),
  "health-check": healthCheck,
  "install-collection": subcommand({
    command: installCollection,
    step: async () => (await import("./install-collection.ts")).installCollection,
    local: true,
    examples: [["install-collection -p collections", "Install it beside a playbook"]],
  }),
};
