import { InputError } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";
import { formats } from "../../options/kubeconfig.ts";
import { normalise } from "../../options/normalise.ts";
import type { ArgsOf } from "../../options/table.ts";
import { validatorFor } from "../../options/validator.ts";

const NOUNS: Record<string, string> = { object: "a mapping", array: "a list", boolean: "true or false" };

/** Reads a document as a module's arguments are read. No error quotes a value. */
export function fieldsOf<Name extends keyof typeof formats>(
  name: Name,
  document: unknown,
  place: string,
): ArgsOf<(typeof formats)[Name]> {
  const fields = isMapping(document) ? normalise(document, formats[name], {}) : (document ?? {});
  const validate = validatorFor(name, formats[name]);
  validate(fields);
  const error = validate.errors?.find(({ keyword }) => keyword === "type");
  if (!error) return fields as ArgsOf<(typeof formats)[Name]>;
  const path = error.instancePath
    .replace(/\/(\d+)/g, "[$1]")
    .replace("/", ": ")
    .replaceAll("/", ".");
  throw new InputError(`${place}${path} must be ${NOUNS[String(error.params.type)] ?? "a string"}`);
}
