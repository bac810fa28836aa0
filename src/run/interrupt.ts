import { messageOf, Stopped } from "../core/errors.ts";

/**
 * Turns SIGINT, SIGTERM and a fault of our own into a stop, so that the step undoes what it must and
 * reports where it got to, where the process would otherwise die without a result.
 */
export function stopOnInterrupt(): AbortSignal {
  const controller = new AbortController();
  const stop = (why: string): void => controller.abort(new Stopped("signal", why));
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.on(name, () => stop(`interrupted by ${name}`));
  process.on("uncaughtException", (error) => stop(`stopped by an internal error: ${messageOf(error)}`));
  // A reader that has gone away, such as `head`, is no reason to leave a drain half done.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  return controller.signal;
}
