import { hasStatus } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { resources, type Kind } from "../../core/kube/objects.ts";

/** For `catch`: a read that is forbidden gives nothing, and no warning. */
export function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

/** Reads that a step can do without. One that is forbidden leaves a warning that says what was lost. */
export class OptionalReads {
  readonly #lost = new Map<Kind, Finding>();

  get findings(): Finding[] {
    return [...this.#lost.values()];
  }

  /** `loss` completes "…, so ", as in "budgets were not consulted". */
  async attempt<T>(kind: Kind, loss: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const { plural } = resources[kind];
      const message = `this account may not read ${plural}, so ${loss}`;
      const remedy = `grant get, list and watch on ${plural}`;
      this.#lost.set(kind, finding("warning", "Forbidden", { kind, name: "*" }, message, remedy));
      return undefined;
    }
  }
}
