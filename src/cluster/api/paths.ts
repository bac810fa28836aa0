import { InputError } from "../../core/errors.ts";
import { resources, type Kind } from "../../core/kube/objects.ts";
import type { Resource } from "../../ports.ts";

type Parameters = Record<string, string | number | boolean | undefined>;

/** Servers and proxies decode a path before they resolve it, so escaping alone would not keep these in place. */
export function isSegment(text: string): boolean {
  return text.split("/").every((part) => part !== "" && part !== "." && part !== "..");
}

export function isName(text: string): boolean {
  return isSegment(text) && !/[/%]/.test(text);
}

export function pathFrom(segments: string[], parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== "") query.set(key, String(value));
  }
  const search = query.toString();
  // By way of UTF-8, as half a surrogate pair cannot be escaped.
  const escaped = segments.map((segment) => encodeURIComponent(Buffer.from(segment).toString()));
  return `/${escaped.join("/")}${search && `?${search}`}`;
}

/** The segments that lead to a collection, or on to an object and its subresource. */
export function segmentsOf(
  what: Kind | Resource,
  namespace: string | undefined,
  ...rest: string[]
): string[] {
  const { apiVersion, plural } = resourceOf(what);
  const root = apiVersion === "v1" ? ["api", "v1"] : ["apis", ...apiVersion.split("/")];
  const segments = [...root, ...(namespace ? ["namespaces", namespace] : []), plural, ...rest];
  const bad = segments.find((name) => !isName(name));
  if (bad !== undefined) throw new InputError(`"${bad}" cannot be the name of anything in Kubernetes`);
  return segments;
}

export function resourceOf(what: Kind | Resource): Resource {
  return typeof what === "string" ? resources[what] : what;
}
