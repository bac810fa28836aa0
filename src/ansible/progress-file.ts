import { writeFileSync } from "node:fs";
import { printable, waitingLines } from "../core/text.ts";
import type { Progress } from "../ports.ts";

const MOST_LINES = 10;
const WRITE_MS = 500;

/** Keeps a step's latest progress in the file that the action plugin reads and prints. */
export function progressInto(path: unknown): ((progress: Progress) => void) | undefined {
  if (typeof path !== "string") return undefined;
  let latest: Progress | undefined;
  const write = (): void => {
    const lines = [latest!.headline, ...waitingLines(latest!.waiting, MOST_LINES)];
    latest = undefined;
    try {
      writeFileSync(path, lines.map(printable).join("\n"));
    } catch {
      // A report that cannot be written is no reason to stop a drain.
    }
  };
  return (progress) => {
    if (!latest) setTimeout(write, WRITE_MS).unref();
    latest = progress;
  };
}
