import { Stopped } from "../../core/errors.ts";
import { duration } from "../../core/record/time.ts";
import type { command } from "../../options/commands/status.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Context, Progress } from "../../ports.ts";
import { status, type Status as Released } from "../roll/status.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Outcome, Step } from "../shared/step.ts";

export type Status = Released & {
  roll?: { name?: string; runner?: string; seconds_left?: number; wave?: number; waves?: number };
  waiting?: Progress & { since: string };
  nodes: { failure?: { task: string; error: string } }[];
};

const SHORTEST_REST_MS = 1000;
/** A look lists every node, so a large cluster is asked less often. */
const REST_PER_LOOK = 5;

/** "wave 5 of 9, about 12 min left". */
export function paceOf({ wave, waves, seconds_left: left }: NonNullable<Status["roll"]>): string[] {
  const rounded = (seconds: number): number =>
    seconds > 120 ? Math.round(seconds / 60) * 60 : Math.ceil(seconds);
  return [
    ...(wave && waves ? [`wave ${wave} of ${waves}`] : []),
    ...(left ? [`about ${duration(rounded(left))} left`] : []),
  ];
}

function progressOf({ roll, nodes, waiting }: Status): Progress {
  const done = nodes.filter(({ phase }) => phase === "done").length;
  const busy = nodes.filter(({ phase }) => ["cordoned", "upgrading", "verified"].includes(phase));
  return {
    headline: [`${done} of ${nodes.length} nodes done`, ...(roll ? paceOf(roll) : [])].join(", "),
    waiting: [
      ...(busy as Status["nodes"]).map(({ name, phase, failure }: Status["nodes"][number]) => ({
        name,
        reason: failure ? `failed in the task "${failure.task}": ${failure.error}` : phase,
      })),
      ...(waiting ? [{ name: "waiting", reason: waiting.headline }, ...waiting.waiting] : []),
    ],
  };
}

/** The roll's status. With `watch`, that is progress until no run holds the lock, or the user has seen enough. */
export const followStatus: Step<ArgsOf<typeof command.options>, Status> = async (context, args) => {
  const look = async (): Promise<Outcome & Status> => {
    const looking: Context = context.within(args.timeout);
    return status(looking, args as never).finally(() =>
      looking.stop(new Stopped("signal", "the look has ended")),
    );
  };
  const rest = new Alarm(context);
  let seen = await look();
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
  return seen;
};
