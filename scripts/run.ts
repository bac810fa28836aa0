import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants, setPriority } from "node:os";
import { root } from "./packaging/files.ts";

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
