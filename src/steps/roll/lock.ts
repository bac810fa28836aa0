import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Blocked, hasStatus } from "../../core/errors.ts";
import type { Lease } from "../../core/kube/objects.ts";
import {
  holdingOf,
  KEPT_SECONDS,
  leaseSpec,
  lockedBy,
  lockLost,
  ROLL_NAME,
  waitPatch,
  type Wait,
} from "../../core/roll/lock.ts";
import type { Run } from "../../core/roll/machine.ts";
import type { Context, Progress } from "../../ports.ts";
import { Alarm } from "../shared/alarm.ts";
import { update } from "../shared/update.ts";
import { passing, type RoleArgs } from "./scene.ts";
import { loadLease } from "./store.ts";

const RELEASE_PATIENCE = 5;
/** A wait is published once it has lasted this long, and then again at most this often. */
const PUBLISH_MS = 2000;
const MOST_WAITING = 10;

export type OnRenewal = (expires: number) => void;

export function whoAmI(): string {
  return `${process.env.USER ?? process.env.LOGNAME ?? "someone"}@${hostname()}`;
}

export function newHolder(): string {
  return `${whoAmI()} (run ${randomBytes(4).toString("hex")})`;
}

export function lockOf({ namespace, lock_duration: seconds }: RoleArgs, run: Run): RollLock {
  return new RollLock(namespace, run.holder, run.hasKeeper ? Math.min(seconds, KEPT_SECONDS) : seconds);
}

/** One run's claim on the Lease that keeps two rolls apart. */
export class RollLock {
  /** What the step is waiting for, and what the Lease says of that. */
  #wait: Wait | undefined;
  #published: Wait | undefined;

  constructor(
    private readonly namespace: string,
    private readonly holder: string,
    readonly seconds: number,
  ) {}

  /**
   * `seen` is the Lease as it was before the roll's state was read: a write since then means that another
   * run has been at work, and that what was read is stale. With `force`, any holder is pushed out.
   */
  async acquire(context: Context, seen: Lease | undefined, force: boolean): Promise<void> {
    const { write, clock } = context;
    const renewal = leaseSpec(this.holder, this.seconds, clock.now());
    const spec = { ...renewal, acquireTime: renewal.renewTime };
    try {
      if (seen) await write.patch("Lease", seen, { spec, ...waitPatch(undefined) });
      else await write.create("Lease", { metadata: { namespace: this.namespace, name: ROLL_NAME }, spec });
    } catch (error) {
      const lease = hasStatus(error, 409) ? await loadLease(context, this.namespace) : undefined;
      if (!lease) throw error;
      if (this.#isOurs(lease)) return;
      if (force) return this.acquire(context, lease, force);
      const holding = holdingOf(lease, clock.now());
      const findings = holding && [lockedBy(lease, holding)];
      throw new Blocked("another run began at the same moment: run again", findings);
    }
  }

  /** Runs `work` under the lock: renewed meanwhile, and stopped at once if it is taken away. */
  async during<T>(context: Context, patience: number, work: (context: Context) => Promise<T>): Promise<T> {
    const lost = await this.#renew(context.within(patience));
    if (lost) throw lost;

    const working = passing(context.within(0), (progress) => this.#note(progress, context.clock.now()));
    const guarding = context.within(0);
    // A guard that cannot watch loses nothing for good: the next step asks again before it acts.
    const guard = this.hold(guarding).catch(() => undefined);
    void guard.then((loss) => loss && working.stop("the roll's lock was lost"));
    const [outcome] = await Promise.allSettled([work(working)]);
    guarding.stop("the step has ended");
    const loss = await guard;
    if (loss) throw loss;
    this.#wait = undefined;
    if (this.#published) await this.#renew(context.overtime(RELEASE_PATIENCE)).catch(() => undefined);
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /** Resolves with whether the lock is now known not to be ours. */
  async release(context: Context): Promise<boolean> {
    const free = { spec: { holderIdentity: null }, ...waitPatch(undefined) };
    const [outcome] = await Promise.allSettled([this.#change(context.overtime(RELEASE_PATIENCE), free)]);
    return outcome.status === "fulfilled";
  }

  /** Renews the lock until it is lost, and resolves with that. Rejects when the context stops. */
  async hold(context: Context, onRenewal?: OnRenewal): Promise<Blocked> {
    const { clock } = context;
    const alarm = new Alarm(context);
    const query = { namespace: this.namespace, fieldSelector: `metadata.name=${ROLL_NAME}` };
    const leases = await context.read.watch("Lease", query, alarm.ring);
    const every = (this.seconds * 1000) / 3;
    let renewedAt = onRenewal ? -Infinity : clock.now();
    for (; ; await alarm.wait(Math.min(renewedAt + every - clock.now(), PUBLISH_MS))) {
      const isOurs = [...leases.items.values()].some((lease) => this.#isOurs(lease));
      const interval = this.#wait === this.#published ? every : Math.min(every, PUBLISH_MS);
      if (isOurs && clock.now() < renewedAt + interval) continue;
      renewedAt = clock.now();
      const loss = await this.#renew(context);
      if (loss) return loss;
      onRenewal?.(renewedAt + this.seconds * 1000);
    }
  }

  /** Ends the wait that the Lease tells of. */
  stopWaiting(): void {
    this.#wait = undefined;
  }

  #note(progress: Progress, now: number): Progress {
    const { headline, waiting } = progress;
    const since = this.#wait?.since ?? new Date(now).toISOString();
    const wait = { headline, since, waiting: waiting.slice(0, MOST_WAITING) };
    if (JSON.stringify(wait) !== JSON.stringify(this.#wait)) this.#wait = wait;
    return progress;
  }

  /** A lock that has expired and that nobody took is still ours. */
  async #renew(context: Context): Promise<Blocked | undefined> {
    const wait = this.#wait;
    const spec = leaseSpec(this.holder, this.seconds, context.clock.now());
    const lease = await this.#change(context, { spec, ...(wait !== this.#published && waitPatch(wait)) });
    this.#published = wait;
    return lease && this.#isOurs(lease) ? undefined : lockLost(this.namespace, lease);
  }

  /** Patches the Lease if it is ours, and gives it as it then is. */
  async #change(context: Context, patch: object): Promise<Lease | undefined> {
    const lease = await loadLease(context, this.namespace);
    return lease && update(context, "Lease", lease, (now) => (this.#isOurs(now) ? patch : undefined));
  }

  #isOurs(lease: Lease): boolean {
    return lease.spec?.holderIdentity === this.holder;
  }
}
