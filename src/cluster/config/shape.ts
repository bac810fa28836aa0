import { InputError } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";

/** In a mapping's shape, the key "*" stands for any key. */
type Shape = "text" | "flag" | "any" | readonly [Shape] | { readonly [key: string]: Shape };

export type Shaped<S> = S extends "text"
  ? string
  : S extends "flag"
    ? boolean
    : S extends "any"
      ? unknown
      : S extends readonly [infer Item]
        ? Shaped<Item>[]
        : S extends { "*": infer Value }
          ? Record<string, Shaped<Value> | undefined>
          : { -readonly [Key in keyof S]?: Shaped<S[Key]> };

/** The known parts of a value, each of its type. Null and "" mean absent, and no error quotes a value. */
export function shaped<const S extends Shape>(value: unknown, shape: S, place: string): Shaped<S> {
  const visit = (part: unknown, form: Shape, path: string): unknown => {
    const refuse = (expected: string): never => {
      throw new InputError(`${place}${path && `: ${path}`} must be ${expected}`);
    };
    if (form === "any") return part;
    if (form === "text")
      return isMapping(part) || Array.isArray(part) ? refuse("a string") : String(part ?? "");
    // kubectl reads YAML 1.1, where yes and on are true.
    if (form === "flag") {
      return (
        /^(true|yes|y|on)$/i.test(String(part)) ||
        (/^(false|no|n|off)$/i.test(String(part)) ? false : refuse("true or false"))
      );
    }
    if (Array.isArray(form)) {
      return Array.isArray(part)
        ? part.map((item, i) => visit(item, form[0] as Shape, `${path}[${i}]`))
        : refuse("a list");
    }
    const forms = new Map(Object.entries(form));
    const entries = Object.entries(isMapping(part ?? {}) ? (part ?? {}) : refuse("a mapping"));
    return Object.fromEntries(
      entries.flatMap(([key, inner]) => {
        const known = forms.get(key) ?? forms.get("*");
        return known && (inner ?? "") !== ""
          ? [[key, visit(inner, known, path ? `${path}.${key}` : key)]]
          : [];
      }),
    );
  };
  return visit(value, shape, "") as Shaped<S>;
}
