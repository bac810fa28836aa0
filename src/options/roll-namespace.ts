import type { Option } from "./table.ts";

export const rollNamespace = {
  type: "string",
  default: "kube-system",
  flags: ["namespace", "n"],
  description: "Where the roll's Lease and ConfigMaps are kept.",
} as const satisfies Option;
