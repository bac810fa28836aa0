import { duration } from "../../core/record/time.ts";
import { count } from "../../core/text.ts";
import { command } from "../../options/commands/status.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Progress } from "../../ports.ts";
import { status, type Status } from "../roll/status.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Outcome, Step } from "../shared/step.ts";

const SHORTEST_REST_MS = 1000;
/** A look lists every node, so a large cluster is asked less often. */
const REST_PER_LOOK = 5;

function progressOf({ roll, nodes, waiting }: Status): Progress {
  const done = nodes.filter(({ phase }) => phase === "done").length;
  const busy = nodes.filter(({ phase }) => ["cordoned", "upgrading", "verified"].includes(phase));
  const headline = [
    `${done} of ${count(nodes.length, "node")} done`,
    roll?.wave && `wave ${roll.wave} of ${roll.waves}`,
    roll?.seconds_left && `about ${duration(roll.seconds_left)} to go`,
  ];
  return {
    headline: headline.filter(Boolean).join(", "),
    waiting: [
      ...busy.map(({ name, phase, failure }) => ({
        name,
        reason: failure ? `failed at "${failure.task}": ${failure.error}` : phase,
      })),
      ...(waiting ? [{ name: "waiting", reason: waiting.headline }, ...waiting.waiting] : []),
    ],
  };
}

/** The roll's status. With `watch`, that is progress until no run holds the lock, or the user has seen enough. */
export const followStatus: Step<ArgsOf<typeof command.options>, Status> = async (context, args) => {
  const look = async (): Promise<Outcome & Status> => {
    const looking = context.within(args.timeout);
    return status(looking, args).finally(() => looking.stop("the look has ended"));
  };
  const rest = new Alarm(context);
  let seen = await look();
  const wasLive = seen.lock !== undefined;
  try {
    for (let took = 0; args.watch && seen.lock;) {
      context.progress(progressOf(seen));
      await rest.wait(Math.max(SHORTEST_REST_MS, took * REST_PER_LOOK));
      const began = context.clock.now();
      seen = await look();
      took = context.clock.now() - began;
    }
  } catch (error) {
    if (!context.signal.aborted) throw error;
  }
  const state = seen.roll?.state;
  return { ...seen, failed: args.watch && (state === "failed" || (wasLive && state === "aborted")) };
};
