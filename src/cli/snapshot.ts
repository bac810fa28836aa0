import { command } from "../options/commands/snapshot.ts";
import { toJson } from "../run/result.ts";
import { subcommand } from "./subcommand.ts";

export const snapshot = subcommand({
  command,
  step: async () => (await import("../steps/snapshot/snapshot.ts")).takeSnapshot,
  examples: [["snapshot", "Print a snapshot; redirect it to a file to keep it"]],
  // Standard output is the file, so what is for people goes beside it.
  async present({ snapshot, findings }, { usual }) {
    if (findings.length > 0 || (!snapshot && !process.stdout.isTTY)) process.stderr.write(`${usual}\n`);
    if (!snapshot) return undefined;
    const { items, ...head } = snapshot;
    return `${toJson(head).slice(0, -1)},"items":[\n${items.map((item) => toJson(item)).join(",\n")}\n]}`;
  },
});
