import { isError, type Finding } from "../findings/finding.ts";
import { titleOf } from "../kube/objects.ts";
import { listed } from "../text.ts";

/** What went wrong in a wave. Each step hands these on, and leaves their nodes alone. One with no node halts all. */
export interface StepError {
  node?: string;
  task: string;
  error: string;
}

const LONGEST_ERROR = 500;

export function stepError(
  node: string | undefined,
  task: string,
  msg: string,
  findings: Finding[] = [],
): StepError {
  const error = [
    msg,
    ...findings
      .filter(isError)
      .slice(0, 1)
      .map(({ code, object, message }) => `${code}: ${titleOf(object)}: ${message}`),
  ].join(": ");
  return { node, task, error: error.slice(0, LONGEST_ERROR) };
}

/** The first error of each node, and the first that has none. */
export function firstErrors(errors: StepError[]): StepError[] {
  return errors.filter(({ node }, index) => errors.findIndex((other) => other.node === node) === index);
}

export function isHalted(errors: StepError[]): boolean {
  return errors.some(({ node }) => node === undefined);
}

export function withoutFailed(nodes: string[], errors: StepError[]): string[] {
  return isHalted(errors) ? [] : nodes.filter((name) => !errors.some(({ node }) => node === name));
}

/** `failures` are a caller's own words. */
export function stopSentence(errors: StepError[], failures: string[] = [], stores = true): string {
  const causes = errors.map(({ node, task, error }) =>
    node ? `${node} failed at '${task}' (${error.slice(0, LONGEST_ERROR)})` : error,
  );
  const all = [...failures, ...causes];
  return `the roll ${stores ? "has stopped" : "would stop"}${all.length > 0 ? `, as ${listed(all)}` : ""}`;
}
