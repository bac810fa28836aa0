import { spawn } from "node:child_process";
import { once } from "node:events";
import { root } from "./packaging/files.ts";

/** Runs a program in the checkout, with its output shown: as it comes, or in one piece at its end. */
export async function succeeds(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv = {},
  stdio: "inherit" | "pipe" = "inherit",
): Promise<boolean> {
  const child = spawn(program, args, { cwd: root, stdio, env: { ...process.env, ...env } });
  const output: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => output.push(chunk));
  const [status] = await once(child, "close");
  process.stdout.write(Buffer.concat(output));
  return status === 0;
}

export const buildCollection = (): Promise<boolean> => succeeds("npm", ["run", "--silent", "collection"]);
