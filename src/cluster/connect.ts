import { Stopped } from "../core/errors.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import type { Clock, Cluster } from "../ports.ts";
import type { Call, Client } from "./api/client.ts";
import { ApiReader, type Send } from "./api/reader.ts";
import { ApiWriter, JournalOnlyWriter } from "./api/writers.ts";
import { Secrets } from "./secrets.ts";
import { thisMachine, type Machine } from "./machine.ts";
import { childOf, unlessAborted } from "./waiting.ts";

export interface Settings {
  checkMode: boolean;
  /** Seconds for which a server that has never answered is tried. */
  patience: number;
  clock: Clock;
  machine?: Machine;
  /** Takes a line for each request to the API server. */
  trace?: (line: string) => void;
}

export interface Connection {
  /** The cluster under this signal. All share one link to the server, and one journal. */
  bind(signal: AbortSignal): Cluster;
  /** Every token, key and password seen so far, longest first. */
  secrets(): string[];
  /** Ends every request, watch and socket. */
  close(): void;
}

/** Reads nothing and dials nothing before the first request. */
export function connect(args: ConnectionArgs, settings: Settings): Connection {
  const { checkMode, patience, clock, trace, machine = thisMachine } = settings;
  const lifetime = new AbortController();
  const journal: string[] = [];
  const secrets = new Secrets();
  secrets.note(args.api_key, args.password);

  const open = async (): Promise<Client> => {
    const { openClient } = await import("./open.ts");
    return openClient({
      args,
      machine,
      secrets,
      clock,
      trace,
      lifetime: lifetime.signal,
      patienceMs: patience * 1000,
    });
  };
  let client: Promise<Client> | undefined;
  const send: Send = async <T>(call: Call, signal: AbortSignal) => {
    signal.throwIfAborted();
    return (await (await unlessAborted((client ??= open()), signal)).call(call, signal)) as T;
  };

  return {
    bind(outer) {
      const { signal } = childOf(outer, lifetime.signal);
      return {
        read: new ApiReader(send, signal, clock, args.chunk_size),
        write: checkMode ? new JournalOnlyWriter(journal, signal) : new ApiWriter(journal, send, signal),
        web: {
          get: async (url, request = {}) =>
            (await import("./http/web.ts")).getText(url, request, { env: machine.env, secrets, signal }),
        },
        server: async () => (await (client ??= open())).url,
        contextName: async () => (await (client ??= open())).contextName,
      };
    },
    secrets: () => secrets.list(),
    close: () => lifetime.abort(new Stopped("signal", "the connection was closed")),
  };
}
