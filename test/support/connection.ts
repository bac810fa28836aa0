import { connect, type Settings } from "../../src/cluster/connect.ts";
import type { ConnectionArgs } from "../../src/options/connection.ts";
import { systemClock } from "../../src/run/context.ts";
import { temporaryFolder } from "./process.ts";

export interface OpenOptions extends Partial<Settings> {
  env?: NodeJS.ProcessEnv;
}

/** The product's client in this process. It sees nothing of the user's own kubeconfig, proxy or pod. */
export function openConnection(args: Partial<ConnectionArgs>, { env, ...settings }: OpenOptions = {}) {
  const empty = temporaryFolder();
  const machine = { env: { PATH: process.env.PATH, HOME: empty, ...env }, accountFolder: empty };
  const connection = connect(
    { chunk_size: 500, ...args },
    { checkMode: false, patience: 10, clock: systemClock, machine, ...settings },
  );
  const controller = new AbortController();
  return {
    ...connection,
    ...connection.bind(controller.signal),
    controller,
    [Symbol.dispose]: connection.close,
  };
}
