import { fields, flag, listOf, mapOf, oneOf, quantity, text, type Mask } from "./mask.ts";

// The masks of what many kinds have alike.

export const operator = oneOf("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Equal");
export const effect = oneOf("NoSchedule", "PreferNoSchedule", "NoExecute");
export const texts = listOf(text);
export const labels = mapOf(text);
export const quantities = mapOf(quantity);
const requirements = listOf(fields({ key: text, operator, values: texts }, ["key", "operator"]));
export const selector = fields({ matchLabels: labels, matchExpressions: requirements });
export const owners = listOf(
  fields({ apiVersion: text, kind: text, name: text, controller: flag }, ["kind", "name"]),
);
export const nodeTerms = fields({
  nodeSelectorTerms: listOf(fields({ matchExpressions: requirements, matchFields: requirements })),
});

const truth = oneOf("True", "False", "Unknown");
/** YAML reads an unquoted True as a boolean. */
const status: Mask = (value) => (typeof value === "boolean" ? (value ? "True" : "False") : truth(value));

/** The conditions of these types. The first type must be spelt right. */
export function conditions(wanted: [string, ...string[]], more: Record<string, Mask> = {}): Mask {
  const [main] = wanted;
  const checked = listOf(
    fields({ type: oneOf(main), status, reason: text, ...more }),
    (kept: { type: string }) => wanted.includes(kept.type),
  );
  return (value) => {
    if (!Array.isArray(value)) return checked(value);
    // Anyone may add conditions, so the others' spelling matters only where the main one is missing.
    const found = (value as ({ type: string } | null)[]).filter((one) => one && wanted.includes(one.type));
    return checked(found.some((one) => one?.type === main) ? found : value);
  };
}

export function object(
  masks: Record<string, Mask>,
  metadata: Record<string, Mask> = {},
  required: string[] = [],
): Mask {
  return fields({ metadata: fields({ name: text, namespace: text, ...metadata }, ["name"]), ...masks }, [
    "metadata",
    ...required,
  ]);
}
