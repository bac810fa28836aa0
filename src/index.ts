import { command as manageNodeCommand } from "./options/commands/manage-node.ts";
import { offer } from "./run/library.ts";
import { manageNode as manageNodeStep } from "./steps/manage-node.ts";

export type { Code, Finding, Severity } from "./core/finding.ts";
export type { RunOptions } from "./run/execute.ts";
export type { Result } from "./run/result.ts";
export type { Progress } from "./steps/ports.ts";

export const manageNode = offer(manageNodeCommand, manageNodeStep);
