import { setTimeout as sleep } from "node:timers/promises";

export interface Patience {
  timeoutMs?: number;
}

/** Tries until `attempt` stops throwing, and gives up with its last error. */
export async function eventually<T>(
  attempt: () => T | Promise<T>,
  { timeoutMs = 40_000 }: Patience = {},
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 15; ; pause = Math.min(pause * 1.4, 200)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}

/** Waits until `look` gives something truthy, and returns that. */
export function waitFor<T>(
  what: string,
  look: () => T | Promise<T>,
  patience?: Patience,
): Promise<NonNullable<T>> {
  return eventually(async () => {
    const found = await look();
    if (!found) throw new Error(`Timed out waiting for ${what}`);
    return found;
  }, patience);
}
