import { command as drainCommand } from "./options/commands/drain.ts";
import { command as manageNodeCommand } from "./options/commands/manage-node.ts";
import { command as upgradePlanCommand } from "./options/commands/upgrade-plan.ts";
import { command as waitForUnmountCommand } from "./options/commands/wait-for-unmount.ts";
import { command as recycleCheckCommand } from "./options/commands/recycle-check.ts";
import { command as waitForWorkloadsCommand } from "./options/commands/wait-for-workloads.ts";
import { command as rollCommand } from "./options/commands/roll.ts";
import { offer } from "./run/library.ts";
import { roll as rollStep } from "./steps/roll/roll.ts";
import { drain as drainStep } from "./steps/drain/drain.ts";
import { manageNode as manageNodeStep } from "./steps/drain/manage-node.ts";
import { upgradePlan as upgradePlanStep } from "./steps/plan/upgrade-plan.ts";
import { waitForUnmount as waitForUnmountStep } from "./steps/storage/wait-for-unmount.ts";
import { recycleCheck as recycleCheckStep } from "./steps/storage/recycle-check.ts";
import { waitForWorkloads as waitForWorkloadsStep } from "./steps/workloads/wait-for-workloads.ts";

export type { Code, Finding, Severity } from "./core/findings/finding.ts";
export type { RunOptions } from "./run/execute.ts";
export type { Result } from "./run/result.ts";
export type { Progress } from "./ports.ts";

export const drain = offer(drainCommand, drainStep);
export const manageNode = offer(manageNodeCommand, manageNodeStep);
export const waitForUnmount = offer(waitForUnmountCommand, waitForUnmountStep);
export const recycleCheck = offer(recycleCheckCommand, recycleCheckStep);
export const waitForWorkloads = offer(waitForWorkloadsCommand, waitForWorkloadsStep);
export const upgradePlan = offer(upgradePlanCommand, upgradePlanStep);
export const roll = offer(rollCommand, rollStep);
