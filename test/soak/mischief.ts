import { setTimeout as sleep } from "node:timers/promises";
import { anyWrite, type Fault } from "../support/faults.ts";
import type { Handle } from "../support/process.ts";
import type { FaultProxy } from "../support/proxy.ts";
import type { Dice } from "./dice.ts";

const FAULTS: Record<string, (proxy: FaultProxy) => Fault | undefined | Promise<undefined>> = {
  "500": () => ({ status: 500 }),
  "503": () => ({ status: 503, body: "upstream connect error" }),
  throttled: () => ({ status: 429, body: "Too many requests, please try again later.", retryAfter: 1 }),
  dropped: () => "drop",
  "reply lost": () => "lose-reply",
  // Long enough for a StatefulSet's pod to come back under its name.
  delayed: () => sleep(600, undefined),
  "watches cut": (proxy) => void proxy.cutWatches(),
  "watches expired": (proxy) => void proxy.expireWatches(),
  "watches silenced": (proxy) => void proxy.silenceWatches(),
};

/** Spoils some of the requests to come, and returns the list in which it notes how. */
export function injectFaults(proxy: FaultProxy, dice: Dice, { rate = 0.15, most = 5 } = {}): string[] {
  const injected: string[] = [];
  proxy.intercept((request) => {
    if (injected.length >= most || !dice.chance(rate)) return undefined;
    // A write of unknown fate is the hardest fault, so writes get more than their share of it.
    const name = anyWrite(request) && dice.chance(0.4) ? "reply lost" : dice.pick(Object.keys(FAULTS));
    injected.push(`${name} at ${request.method} ${request.path}`);
    return FAULTS[name]!(proxy);
  });
  return injected;
}

/** Signals the run at one of its writes: as the write is sent, or once it is stored, or a moment later. */
export function interrupt(proxy: FaultProxy, run: Handle, dice: Dice): void {
  const signal = dice.chance(0.85) ? "SIGKILL" : dice.pick(["SIGINT", "SIGTERM"] as const);
  const delay = dice.pick([0, 0, dice.between(10, 500)]);
  let writesLeft = dice.between(1, 6);
  proxy[dice.pick(["before", "after"] as const)](
    (request) => anyWrite(request) && --writesLeft === 0,
    () => (delay ? void setTimeout(() => run.signal(signal), delay) : run.signal(signal)),
  );
}
