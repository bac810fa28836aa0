import { refTo, titleOf, type Pod } from "../kube/objects.ts";
import { count, listed, printable } from "../text.ts";
import { causeOf, compile, type Expression } from "./expression.ts";
import { closedFor, closedGate, openGate, type BuiltInGate, type GatedObject, type Reading } from "./gate.ts";

/** `since` is a time in milliseconds. A status that was taken before it does not count. */
export type Judge = (objects: GatedObject[], since?: number, pods?: Pod[]) => Reading;

const MISSING_FIELD = /^No such key/;

function whyFalse(expression: Expression, object: GatedObject, secret: boolean): string | undefined {
  const values = (): string => (secret ? "" : expression.describe(object));
  try {
    const result = expression.evaluate(object);
    if (result === true) return undefined;
    if (result === false) return values() || "its expression is false";
    return ["its expression gives neither true nor false", values()].filter(Boolean).join("; ");
  } catch (error) {
    if (secret) return "its expression fails";
    if (MISSING_FIELD.test(causeOf(error)) && values().includes("is not set")) return values();
    return [`its expression fails (${causeOf(error)})`, values()].filter(Boolean).join("; ");
  }
}

function whyStale(checkedAt: Expression, object: GatedObject, since: number): string | undefined {
  let time = NaN;
  try {
    const value = checkedAt.evaluate(object);
    time = value instanceof Date ? value.getTime() : Date.parse(typeof value === "string" ? value : "");
  } catch {
    // It has no time, which is reported below.
  }
  if (time >= since) return undefined;
  const needed = `a status from after ${new Date(since).toISOString()}, when the nodes came back`;
  return `it has not yet reported ${needed} (${checkedAt.describe(object)})`;
}

/** Throws InputError for a bad expression. */
export function judgeFor(gate: BuiltInGate, builtIn: boolean): Judge {
  const { name, resource, expr, checked_at } = gate;
  const holds = expr === undefined ? undefined : compile(expr, `the expr of the gate ${name}`, ["bool"]);
  const checkedAt =
    checked_at === undefined
      ? undefined
      : compile(checked_at, `the checked_at of the gate ${name}`, ["string", "google.protobuf.Timestamp"]);
  const kind = resource?.kind ?? "";
  const remedy = builtIn
    ? ["wait until it is healthy, or fix it. To go on without this gate, ", { add: "skip_gates", item: name }]
    : "wait until it is healthy, or fix it, or correct the gate";

  return (objects, since, pods = []) => {
    if (objects.length === 0) {
      if (builtIn) return { findings: [] };
      return closedFor(name, `no ${kind} matches it`, "check the gate's namespace, name and selector");
    }
    const checks = objects.map((object) => gate.check?.(object, pods) ?? {});
    const obstacles = objects.flatMap((object, index) => {
      const why =
        checks[index]?.why ??
        (holds && whyFalse(holds, object, kind.toLowerCase() === "secret")) ??
        (checkedAt && since !== undefined ? whyStale(checkedAt, object, since) : undefined);
      return why ? [{ object: refTo(kind, object), why }] : [];
    });
    const [first] = obstacles;
    if (!first) {
      const warnings = [...new Set(checks.flatMap((one) => one.warnings ?? []))].sort();
      const despite = warnings.length > 0 ? printable(`, with the warnings ${listed(warnings, 20)}`) : "";
      return openGate(name, count(objects.length, `${kind} passes`, `${kind} objects pass`) + despite);
    }
    const others = obstacles.length > 1 ? `; and ${obstacles.length - 1} more` : "";
    return closedGate(name, `${titleOf(first.object)}: ${first.why}${others}`, obstacles, remedy);
  };
}
