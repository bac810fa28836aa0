import { Ajv, type ValidateFunction } from "ajv";
import { ajvSettings, schemaOf } from "./schema.ts";
import type { Table } from "./table.ts";

/** The build puts ajv's precompiled code in this file's place, since compiling would slow every start. It knows them by name. */
export function validatorFor(_name: string, table: Table): ValidateFunction {
  return new Ajv(ajvSettings).compile(schemaOf(table));
}
