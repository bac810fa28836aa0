import { homedir } from "node:os";
import { resolve } from "node:path";
import { InputError } from "../core/errors.ts";
import { isMapping } from "../core/kube/objects.ts";
import type { Mapping } from "../options/table.ts";

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|\/)/, () => homedir());
}

/** Typed access to one mapping of a kubeconfig. Null and "" mean absent, and no error quotes a value. */
export class Fields {
  readonly values: Mapping;

  /** `place` says in errors where the mapping is. Relative paths in it start from `folder`. */
  constructor(
    values: unknown,
    readonly place: string,
    private readonly folder = ".",
  ) {
    if (!isMapping(values ?? {})) throw new InputError(`${place} must be a mapping`);
    this.values = (values ?? {}) as Mapping;
  }

  error(problem: string): InputError {
    return new InputError(`${this.place}: ${problem}`);
  }

  text(key: string): string | undefined {
    const value = this.values[key] ?? "";
    if (typeof value === "object") throw this.error(`${key} must be a string`);
    return String(value) || undefined;
  }

  path(key: string): string | undefined {
    const path = this.text(key);
    return path && resolve(this.folder, expandHome(path));
  }

  /** kubectl reads YAML 1.1, where yes and on are true. */
  flag(key: string): boolean {
    const word = this.text(key) ?? "false";
    if (/^(true|yes|y|on)$/i.test(word)) return true;
    if (/^(false|no|n|off)$/i.test(word)) return false;
    throw this.error(`${key} must be true or false`);
  }

  texts(key: string): string[] {
    return this.#list(key).map((item) => {
      if (typeof item === "object" && item !== null) throw this.error(`${key} must be a list of strings`);
      return String(item ?? "");
    });
  }

  has(key: string): boolean {
    return (this.values[key] ?? "") !== "";
  }

  child(key: string, place = `${key} of ${this.place}`): Fields {
    return new Fields(this.values[key], place, this.folder);
  }

  children(key: string): Fields[] {
    return this.#list(key).map((item, i) => new Fields(item, `${key}[${i}] of ${this.place}`, this.folder));
  }

  #list(key: string): unknown[] {
    const value = this.values[key] ?? [];
    if (!Array.isArray(value)) throw this.error(`${key} must be a list`);
    return value;
  }
}
