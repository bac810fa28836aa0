import { titleOf, type ObjectRef } from "../kube/objects.ts";
import type { WorkloadState } from "../workloads/state.ts";

/** How far a workload's ready count fell. */
export interface Dip extends ObjectRef {
  /** How many pods were ready before the lowest point. */
  ready_before: number;
  lowest_ready: number;
  /** In all, how long it had fewer ready pods than before, and how long as few as `lowest_ready`. */
  seconds_below: number;
  seconds_at_lowest: number;
}

export interface Span {
  from: string;
  to: string;
}

/** What was seen of a roll, over all its runs. A workload that has no dip never lost a ready pod in these spans. */
export interface Readiness {
  spans: Span[];
  /** A Service counts as one pod, which is ready unless the Service is dark. */
  dips: Dip[];
  /** Whether every run watched the Services too. */
  has_services?: boolean;
  /** How many of the mildest dips did not fit. */
  left_out?: number;
}

interface Level {
  ready: number;
  /** The most that were ready, but never more than are wanted: scaling up or down is no dip. */
  usual: number;
  /** Up to when its time has been counted. */
  since: number;
}

/** The API server ends every watch now and then. The next goes on where that one stopped, and misses nothing. */
const BLINK_MS = 2000;

/** Fewest ready first, then longest. */
function worstFirst(a: Dip, b: Dip): number {
  const share = (dip: Dip): number => dip.lowest_ready / dip.ready_before;
  return share(a) - share(b) || b.seconds_below - a.seconds_below;
}

const plus = (seconds: number, ms: number): number => Math.round(seconds * 1000 + ms) / 1000;

/** Turns ready counts, as they are seen, into dips. Time counts only between `resume` and `suspend`. */
export class ReadinessLog {
  /** Goes up with every change that is worth storing. */
  revision = 0;
  readonly #levels = new Map<string, Level>();
  readonly #dips: Map<string, Dip>;
  /** The workloads that are below their usual count now. */
  readonly #low = new Map<string, { level: Level; dip: Dip }>();
  readonly #spans: Span[];
  #watchingSince: number | undefined;
  #suspendedAt = -Infinity;
  #hasServices = false;

  constructor(private readonly earlier: Readiness = { spans: [], dips: [] }) {
    this.#spans = [...earlier.spans];
    this.#dips = new Map(earlier.dips.map((dip) => [titleOf(dip), { ...dip }]));
  }

  note(uid: string, state: WorkloadState, now: number): void {
    const { kind, namespace, name, ready, desired } = state;
    const usual = Math.min(desired, Math.max(ready, this.#levels.get(uid)?.usual ?? 0));
    const level = { ready, usual, since: now };
    if (ready === this.#levels.get(uid)?.ready && usual === this.#levels.get(uid)?.usual) return;
    this.#count(uid, now);
    this.#levels.set(uid, level);
    if (this.#low.delete(uid) || ready < usual) this.revision++;
    if (ready >= usual) return;

    const lowest = { ready_before: usual, lowest_ready: ready, seconds_at_lowest: 0 };
    const dip = this.#dips.get(titleOf(state)) ?? { kind, namespace, name, ...lowest, seconds_below: 0 };
    if (ready < dip.lowest_ready) Object.assign(dip, lowest);
    this.#dips.set(titleOf(state), dip);
    this.#low.set(uid, { level, dip });
  }

  noteServices(areWatched: boolean): void {
    this.#hasServices = areWatched && (this.earlier.has_services === true || this.earlier.spans.length === 0);
  }

  /** Ends the dips of workloads that have been deleted. */
  forgetUnless(exists: (kind: string, uid: string) => boolean, now: number): void {
    for (const [uid, { dip }] of this.#low) {
      if (exists(dip.kind, uid)) continue;
      this.#count(uid, now);
      this.#low.delete(uid);
    }
  }

  resume(now: number): void {
    if (this.#watchingSince !== undefined) return;
    if (now - this.#suspendedAt < BLINK_MS) {
      this.#watchingSince = Date.parse(this.#spans.pop()!.from);
      return;
    }
    this.#watchingSince = now;
    for (const { level } of this.#low.values()) level.since = now;
    this.revision++;
  }

  suspend(now: number): void {
    if (this.#watchingSince === undefined) return;
    this.#spans.push(this.at(now).spans.at(-1)!);
    this.#watchingSince = undefined;
    this.#suspendedAt = now;
  }

  at(now: number): Readiness {
    for (const uid of this.#low.keys()) this.#count(uid, now);
    const iso = (ms: number): string => new Date(ms).toISOString();
    const open = this.#watchingSince === undefined ? [] : [{ from: iso(this.#watchingSince), to: iso(now) }];
    const dips = [...this.#dips.values()].map((dip) => ({ ...dip })).sort(worstFirst);
    return {
      ...this.earlier,
      spans: [...this.#spans, ...open],
      dips,
      has_services: this.#hasServices || undefined,
    };
  }

  #count(uid: string, now: number): void {
    const low = this.#low.get(uid);
    if (!low || this.#watchingSince === undefined) return;
    const { level, dip } = low;
    const ms = now - level.since;
    level.since = now;
    dip.seconds_below = plus(dip.seconds_below, ms);
    if (level.ready === dip.lowest_ready) dip.seconds_at_lowest = plus(dip.seconds_at_lowest, ms);
  }
}
