import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "./packaging/files.ts";
import { succeeds } from "./run.ts";
import type { Tally } from "./tally.ts";

interface VitestReport {
  numPassedTests: number;
  numFailedTests: number;
  testResults: { status: string; assertionResults: { status: string }[] }[];
}

/** A file that fails to load counts as one failure, and so does a run that fails outside any test. */
export async function vitest(args: string[], env?: NodeJS.ProcessEnv, stdio?: "pipe"): Promise<Tally> {
  const folder = mkdtempSync(join(tmpdir(), "slipway-report-"));
  const file = join(folder, "report.json");
  const reporters = ["--reporter=default", "--reporter=json", `--outputFile.json=${file}`];
  const isGreen = await succeeds(
    join(root, "node_modules/.bin/vitest"),
    ["run", ...reporters, ...args],
    env,
    stdio,
  );
  const report = existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as VitestReport) : undefined;
  rmSync(folder, { recursive: true });
  const brokenFiles = (report?.testResults ?? []).filter(
    ({ status, assertionResults }) =>
      status === "failed" && assertionResults.every((test) => test.status !== "failed"),
  );
  const failed = (report?.numFailedTests ?? 0) + brokenFiles.length;
  return { passed: report?.numPassedTests ?? 0, failed: Math.max(failed, isGreen ? 0 : 1) };
}

export const projects = (...names: string[]): string[] => names.flatMap((name) => ["--project", name]);
