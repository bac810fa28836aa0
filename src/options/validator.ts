import { Ajv, type ValidateFunction } from "ajv";
import { ajvSettings, schemaOf } from "./schema.ts";
import type { Command } from "./table.ts";

/** The build puts ajv's precompiled code in this file's place, since compiling would slow every start. */
export function validatorFor(command: Command): ValidateFunction {
  return new Ajv(ajvSettings).compile(schemaOf(command));
}
