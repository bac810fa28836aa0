import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** vitest kills its workers, so they cannot remove their own temporary files. */
export function setup(): () => void {
  const folder = (process.env.SLIPWAY_SCRATCH = mkdtempSync(join(tmpdir(), "slipway-")));
  return () => rmSync(folder, { recursive: true, force: true });
}
