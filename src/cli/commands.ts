import { command as manageNode } from "../options/commands/manage-node.ts";
import { subcommand, type Subcommand } from "./subcommand.ts";

const manageNodeStep = async () => (await import("../steps/manage-node.ts")).manageNode;

/** In the order that help lists them. */
export const subcommands: Record<string, Subcommand> = {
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
};
