import { checkAccepted } from "./patterns.ts";
import type { Option } from "./table.ts";

export const DEFAULT_TIMEOUT = 600;

export const nodeName = {
  type: "string",
  required: true,
  description: "The node: its name, hostname label or address.",
} as const satisfies Option;

export const nodeSelector = {
  type: "selector",
  flags: ["selector", "l"],
  description: "A label selector for the nodes.",
} as const satisfies Option;

export const timeout = {
  type: "duration",
  default: DEFAULT_TIMEOUT,
  description: "How long to wait before failing; 0 for no limit.",
} as const satisfies Option;

export const accept = {
  type: "list",
  check: checkAccepted,
  description:
    "Finding codes whose errors count as warnings. CODE:NAMESPACE/NAME accepts a code only for that object, workload or budget; * matches any text.",
} as const satisfies Option;

export const failOn = {
  type: "string",
  choices: ["error", "never"],
  default: "error",
  description: "Whether a finding of severity error fails the step.",
} as const satisfies Option;
