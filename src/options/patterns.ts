import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { codes } from "../core/findings/finding.ts";

function checkPattern(pattern: string, option: string): void {
  if (!/^([a-z\d*.-]+\/)?[\w*.:-]+$/.test(pattern))
    throw new InputError(
      `${option}: ${JSON.stringify(pattern)} is not a pattern: write NAMESPACE/NAME, where * matches any text`,
    );
}

/** A pod always has a namespace, so a bare name would match none. */
export function checkPodPattern(pattern: string, option: string): void {
  checkPattern(pattern, option);
  if (!pattern.includes("/") && pattern !== "*")
    throw new InputError(
      `${option}: "${pattern}" has no namespace: write NAMESPACE/${pattern}, or */${pattern} for every namespace`,
    );
}

/** Refuses an item of `accept` that is neither CODE nor CODE:PATTERN. */
export function checkAccepted(item: string, option: string): void {
  const [code = "", ...pattern] = item.split(":");
  if (!codes.some((known) => known === code))
    throw new InputError(
      `${option} takes CODE or CODE:PATTERN, and ${JSON.stringify(code)} is no finding's code${didYouMean(code, codes)}`,
    );
  if (pattern.length > 0) checkPattern(pattern.join(":"), option);
}
