import { Stopped } from "../core/errors.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import type { Clock, Cluster } from "../ports.ts";
import { Client, type Call } from "./client.ts";
import { endpointOf } from "./endpoint.ts";
import { chooseProfile, ownSurroundings, type Surroundings } from "./profile.ts";
import { ApiReader, type Send } from "./reader.ts";
import { Secrets } from "./secrets.ts";
import { childOf, unlessAborted } from "./waiting.ts";
import { ApiWriter, JournalOnlyWriter } from "./writers.ts";

export interface Settings {
  checkMode: boolean;
  /** Seconds for which a server that has never answered is tried. */
  patience: number;
  clock: Clock;
  around?: Surroundings;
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
  const { checkMode, patience, clock, around = ownSurroundings } = settings;
  const lifetime = new AbortController();
  const journal: string[] = [];
  const secrets = new Secrets();
  secrets.note(args.api_key, args.password);

  const open = async (): Promise<Client> => {
    const profile = await chooseProfile(args, around);
    const endpoint = await endpointOf(profile, args, around.env, secrets);
    return new Client(
      profile,
      { args, around, endpoint, secrets, clock, lifetime: lifetime.signal },
      patience * 1000,
    );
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
            (await import("./web.ts")).getText(url, request, { env: around.env, secrets, signal }),
        },
        server: async () => (await (client ??= open())).url,
      };
    },
    secrets: () => secrets.list(),
    close: () => lifetime.abort(new Stopped("signal", "the connection was closed")),
  };
}
