import { startSandbox, type Sandbox } from "./sandbox.ts";

// vitest loads this file anew for each project, and they all share one sandbox.
const shared = globalThis as { slipwaySandbox?: Promise<Sandbox> };

export async function setup(): Promise<void> {
  await (shared.slipwaySandbox ??= startSandbox());
}

export async function teardown(): Promise<void> {
  await shared.slipwaySandbox?.then(
    (sandbox) => sandbox.stop(),
    () => undefined,
  );
}
