import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import { messageOf } from "../errors.ts";

/** The parts of cel-js that a macro is handed. */
interface Checker {
  check(node: ASTNode, scope: unknown): { name: string };
  getType(name: string): unknown;
}
interface Evaluator {
  run(node: ASTNode, scope: unknown): unknown;
}

function patternOf(source: string): RE2JS {
  try {
    return RE2JS.compile(source);
  } catch (error) {
    throw new Error(`${JSON.stringify(source)} is not an RE2 pattern (${messageOf(error)})`, {
      cause: error,
    });
  }
}

function matches({ receiver, args }: { receiver?: ASTNode | null; args: ASTNode[] }): object {
  const operands = (receiver ? [receiver, ...args] : args) as [ASTNode, ASTNode];
  const [, given] = operands;
  const literal = given.op === "value" && typeof given.args === "string" ? patternOf(given.args) : undefined;
  return {
    async: false,
    typeCheck(checker: Checker, _macro: unknown, scope: unknown) {
      if (operands.some((node) => !["string", "dyn"].includes(checker.check(node, scope).name)))
        throw new Error("matches takes text");
      return checker.getType("bool");
    },
    evaluate(evaluator: Evaluator, _macro: unknown, scope: unknown) {
      const [text, source] = operands.map((node) => evaluator.run(node, scope));
      if (typeof text !== "string" || typeof source !== "string") throw new Error("matches takes text");
      return (literal ?? patternOf(source)).matcher(text).find();
    },
  };
}

/**
 * CEL specifies RE2, but cel-js uses JavaScript's patterns, which differ and can take for ever. It lets no
 * function be replaced. A macro, however, is chosen by its name alone, whatever receiver it declares.
 */
export function useRe2(environment: Environment): void {
  environment.registerFunction("bytes.matches(ast): bool", matches);
  environment.registerFunction("matches(ast, ast): bool", matches);
}
