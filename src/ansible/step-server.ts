import { createServer, type Server, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { Stopped } from "../core/errors.ts";
import { command } from "../options/commands/roll.ts";
import type { Mapping } from "../options/table.ts";
import { badInput } from "../run/execute.ts";
import { toJson } from "../run/result.ts";
import { roll } from "../steps/roll/roll.ts";
import { answer } from "./module.ts";

/** A longer path would be cut short, and so lie outside the run's private folder. */
const LONGEST_PATH = 103;

/** One line of arguments in, and the result out. A caller that hangs up interrupts its step. */
function serve(socket: Socket, interrupt: AbortSignal): void {
  const controller = new AbortController();
  const stop = (): void => controller.abort(new Stopped("signal", "interrupted"));
  interrupt.addEventListener("abort", stop, { signal: controller.signal });
  socket.on("close", stop);
  const take = async (line: string): Promise<string> =>
    toJson((await answer(command, roll, JSON.parse(line) as Mapping, controller.signal)).result);
  createInterface(socket)
    .on("error", stop)
    .once("line", (line) => {
      void take(line)
        .catch((error: unknown) => toJson(badInput(error).result))
        .then((result) => socket.end(result));
    });
}

/**
 * Takes the roll's steps in this process, which spares each the start of a module. Where it cannot listen, or
 * does not answer, the action plugin runs the module as usual.
 */
export function serveSteps(path: string, interrupt: AbortSignal): Server {
  const server = createServer((socket) => serve(socket, interrupt)).on("error", () => undefined);
  return Buffer.byteLength(path) > LONGEST_PATH ? server : server.listen(path);
}
