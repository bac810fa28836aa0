/** An option table is the one source of a command's types, schema, flags, help and reference page. */

export type Mapping = Record<string, unknown>;

interface Values {
  string: string;
  /** A string that is kept as it is, also when empty. */
  text: string;
  /** A string in which a leading ~ is expanded. */
  path: string;
  boolean: boolean;
  booleanOrAuto: boolean | "auto";
  integer: number;
  /** In seconds. */
  duration: number;
  /** A count, or a percentage such as "25%". */
  amount: number | string;
  /** A Kubernetes version. */
  version: string;
  selector: string;
  list: string[];
  selectors: string[];
  mapping: Mapping;
  mappings: Mapping[];
  pathOrMapping: string | Mapping;
}

export type OptionType = keyof Values;

export interface Option {
  type: OptionType;
  description: string;
  default?: string | number | boolean | readonly string[] | Readonly<Mapping>;
  required?: true;
  choices?: readonly string[];
  minimum?: number;
  /** Throws an InputError for a value, or an item of a list, that its type alone does not rule out. */
  check?: (value: string, option: string) => void;
  aliases?: readonly string[];
  /** The environment variable that stands in for it. */
  env?: string;
  /** Its value is never quoted. */
  secret?: true;
  /** The keys of a mapping, or of each of a list of mappings. A mapping's keys become flags of their own. */
  options?: Table;
  /** The flag's names, where the option's own with hyphens will not do; empty for no flag. */
  flags?: readonly string[];
}

export type Table = Readonly<Record<string, Option>>;

type ValueOf<O extends Option> = O extends { options: infer Nested extends Table }
  ? O["type"] extends "mappings"
    ? ArgsOf<Nested>[]
    : ArgsOf<Nested>
  : O extends { type: "string"; choices: readonly (infer Choice)[] }
    ? Choice
    : Values[O["type"]];

type AlwaysSet = { required: true } | { default: unknown };

/** The arguments that a step receives: validated, with defaults filled in. */
export type ArgsOf<T extends Table> = {
  -readonly [Key in keyof T as T[Key] extends AlwaysSet ? Key : never]: ValueOf<T[Key]>;
} & {
  -readonly [Key in keyof T as T[Key] extends AlwaysSet ? never : Key]?: ValueOf<T[Key]>;
};

export interface Command<T extends Table = Table> {
  /** The module's name. */
  name: string;
  summary: string;
  /** Paragraphs. */
  description: readonly string[];
  /** Without the connection options, which every command has. */
  options: T;
  /** Sets of options of which at most one may be given. */
  exclusive?: readonly (readonly string[])[];
  /** Sets of options of which at least one must be given. */
  oneOf?: readonly (readonly string[])[];
  /** Seconds for which a server that has not answered yet is tried, where `connect_timeout` is not given. */
  patience?: number;
  /** The result's own keys. */
  returns: Readonly<Record<string, { type: "str" | "bool" | "list" | "dict"; description: string }>>;
  /** Task names and their arguments. Tests run them, against a cluster with the nodes node1 to node3. */
  examples: Readonly<Record<string, Mapping>>;
}

export function defineCommand<const T extends Table>(command: Command<T>): Command<T> {
  return command;
}
