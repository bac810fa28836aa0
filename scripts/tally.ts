import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { constants, setPriority, tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "./packaging/files.ts";

export interface Tally {
  passed: number;
  failed: number;
}

interface VitestReport {
  numPassedTests: number;
  numFailedTests: number;
  testResults: { status: string; assertionResults: { status: string }[] }[];
}

export const summary = ({ passed, failed }: Tally): string => `${passed} passed, ${failed} failed`;

export const sum = (tallies: Tally[]): Tally => ({
  passed: tallies.reduce((total, { passed }) => total + passed, 0),
  failed: tallies.reduce((total, { failed }) => total + failed, 0),
});

/** Runs a program in the checkout, with its output shown: as it comes, or in one piece at its end. */
export async function succeeds(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv = {},
  stdio: "inherit" | "pipe" = "inherit",
): Promise<boolean> {
  const child = spawn(program, args, { cwd: root, stdio, env: { ...process.env, ...env } });
  // What runs beside the sandbox's tests gives way to them, as they take the longest.
  if (stdio === "pipe" && child.pid) setPriority(child.pid, constants.priority.PRIORITY_LOW);
  const output: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => output.push(chunk));
  const [status] = await once(child, "close");
  process.stdout.write(Buffer.concat(output));
  return status === 0;
}

export const buildCollection = (): Promise<boolean> => succeeds("npm", ["run", "--silent", "collection"]);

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

export function finish(total: Tally): void {
  console.log(summary(total));
  process.exitCode = total.failed > 0 ? 1 : 0;
}
