import type { Finding } from "./findings/finding.ts";

/** The user's input is wrong, or leads nowhere: exit status 2. The message names the cause. */
export class InputError extends Error {}

/** A step cannot go on, for reasons that it can name. */
export class Blocked extends Error {
  constructor(
    message: string,
    readonly findings: Finding[] = [],
  ) {
    super(message);
  }
}

/** Why a step's signal was aborted. Every call under way rejects with it. */
export class Stopped extends Error {
  constructor(
    readonly by: "deadline" | "signal",
    message: string,
  ) {
    super(message);
  }
}

/** A refusal by the API server that trying again at once would not cure. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The Status object's `details.causes`. */
    readonly causes: { reason?: string; message?: string }[] = [],
  ) {
    super(message);
  }
}

/** No answer could be read, so what was asked about is unknown. The message says why. */
export class Unreadable extends Error {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
