import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Blocked, hasStatus, Stopped } from "../../core/errors.ts";
import type { Lease } from "../../core/kube/objects.ts";
import { holdingOf, leaseSpec, lockedBy, lockLost, ROLL_NAME } from "../../core/roll/lock.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Context } from "../../ports.ts";
import { update } from "../shared/update.ts";

const RELEASE_PATIENCE = 5;

export function newHolder(): string {
  return `${process.env.USER ?? process.env.LOGNAME ?? "someone"}@${hostname()} (run ${randomBytes(4).toString("hex")})`;
}

/** One run's claim on the Lease that keeps two rolls apart. */
export class RollLock {
  constructor(
    private readonly namespace: string,
    private readonly holder: string,
    private readonly seconds: number,
  ) {}

  read({ read }: Context): Promise<Lease | undefined> {
    return read.get("Lease", { namespace: this.namespace, name: ROLL_NAME });
  }

  /**
   * `seen` is the Lease as it was before the roll's state was read: a write since then means that another
   * run has been at work, and that what was read is stale. With `force`, any holder is pushed out.
   */
  async acquire(context: Context, seen: Lease | undefined, force: boolean): Promise<void> {
    const { write, clock } = context;
    const renewal = leaseSpec(this.holder, this.seconds, clock.now());
    const spec = { ...renewal, acquireTime: renewal.renewTime };
    try {
      if (seen) await write.patch("Lease", seen, { spec });
      else await write.create("Lease", { metadata: { namespace: this.namespace, name: ROLL_NAME }, spec });
    } catch (error) {
      const lease = hasStatus(error, 409) ? await this.read(context) : undefined;
      if (!lease) throw error;
      if (this.#isOurs(lease)) return;
      if (force) return this.acquire(context, lease, force);
      const holding = holdingOf(lease, clock.now());
      throw new Blocked(
        "another run began at the same moment: run again",
        holding ? [lockedBy(lease, holding)] : [],
      );
    }
  }

  /** Runs `work` under the lock: renewed meanwhile, and stopped at once if it is taken away. */
  async during<T>(context: Context, patience: number, work: (context: Context) => Promise<T>): Promise<T> {
    if (!context.write.stores) return work(context);
    const lost = await this.#renew(context.within(patience));
    if (lost) throw lost;

    const working = context.within(0);
    const guarding = context.within(0);
    // A guard that cannot watch loses nothing for good: the next step asks again before it acts.
    const guard = this.#guard(guarding).catch(() => undefined);
    void guard.then((loss) => loss && working.stop(new Stopped("signal", "the roll's lock was lost")));
    const [outcome] = await Promise.allSettled([work(working)]);
    guarding.stop(new Stopped("signal", "the step has ended"));
    const loss = await guard;
    if (loss) throw loss;
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /** Resolves with whether the lock is now known not to be ours. */
  async release(context: Context): Promise<boolean> {
    const overtime = context.overtime(RELEASE_PATIENCE);
    try {
      const lease = await this.read(overtime);
      if (lease)
        await update(overtime, "Lease", lease, (now) =>
          this.#isOurs(now) ? { spec: { holderIdentity: null } } : undefined,
        );
      return true;
    } catch {
      return false;
    }
  }

  /** Resolves when the lock is lost, and rejects when the context stops. */
  async #guard(context: Context): Promise<Blocked> {
    const alarm = new Alarm(context);
    const query = { namespace: this.namespace, fieldSelector: `metadata.name=${ROLL_NAME}` };
    const leases = await context.read.watch("Lease", query, alarm.ring);
    const every = (this.seconds * 1000) / 3;
    for (let due = context.clock.now() + every; ; await alarm.wait(due - context.clock.now())) {
      if ([...leases.items.values()].some((lease) => this.#isOurs(lease)) && context.clock.now() < due)
        continue;
      const loss = await this.#renew(context);
      if (loss) return loss;
      due = context.clock.now() + every;
    }
  }

  /** A lock that has expired and that nobody took is still ours. */
  async #renew(context: Context): Promise<Blocked | undefined> {
    const seen = await this.read(context);
    const renewal = (now: Lease): object | undefined =>
      this.#isOurs(now) ? { spec: leaseSpec(this.holder, this.seconds, context.clock.now()) } : undefined;
    const lease = seen && (await update(context, "Lease", seen, renewal));
    if (lease && this.#isOurs(lease)) return undefined;
    return new Blocked("this run no longer holds the roll's lock, and has stopped", [
      lockLost(this.namespace, lease),
    ]);
  }

  #isOurs(lease: Lease): boolean {
    return lease.spec?.holderIdentity === this.holder;
  }
}
