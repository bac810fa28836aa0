import { inModule, type Front } from "../core/findings/remedy.ts";
import { roleVariables } from "./role/variables.ts";
import { drainOptions } from "./drain-options.ts";

/** Where an option stands among the role's variables. */
export const inRole: Front = (option) => {
  if (Object.hasOwn(roleVariables, option)) return `slipway_${option}`;
  const name = inModule(option);
  if (Object.hasOwn(drainOptions.delete_options.options, name)) return `slipway_drain.delete_options.${name}`;
  return Object.hasOwn(drainOptions, name) ? `slipway_drain.${name}` : name;
};

/** The variable behind an argument of the role's module. A host's own stand under `hosts`. */
export function asVariable(path: string[]): string {
  const [name = "", ...rest] = path[0] === "hosts" ? path.slice(1) : path;
  return [Object.hasOwn(roleVariables, name) ? `slipway_${name}` : name, ...rest].join(".");
}

/** The flag that a command has for an option. `spell` is the command line's own. */
export function inFlags(spell: (path: string[]) => string): Front {
  return (option) => spell([inModule(option)]);
}
