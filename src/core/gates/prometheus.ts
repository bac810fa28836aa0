import { isMapping } from "../kube/objects.ts";
import { count, listed } from "../text.ts";
import { closedFor, openGate, unreadGate, type Reading } from "./gate.ts";

export const QUERY_PATH = ["api", "v1", "query"];
const PROMETHEUS_REMEDY = "check that Prometheus runs, and the gate's address and query";

const SERVICE =
  /^([a-z0-9][a-z0-9-]*)\/((?:https?:)?[a-z0-9][a-z0-9-]*:[a-z0-9][a-z0-9-]*)((?:\/\w[\w.-]*)*)$/;

/** The API server's path to the query endpoint of "namespace/name:port", which a route prefix may follow. */
export function proxyPathOf(service: string): string[] | undefined {
  const [, namespace, target, prefix = ""] = SERVICE.exec(service) ?? [];
  if (!namespace || !target) return undefined;
  const route = prefix.split("/").slice(1);
  return ["api", "v1", "namespaces", namespace, "services", target, "proxy", ...route, ...QUERY_PATH];
}

function parsed(text: string): Record<string, unknown> {
  try {
    const body: unknown = JSON.parse(text);
    return isMapping(body) ? body : {};
  } catch {
    return {};
  }
}

/** As Prometheus prints it: up{job="api"} = 0. */
function seriesText(series: unknown): string {
  const { metric, value } = isMapping(series) ? series : {};
  const { __name__: name = "", ...labels } = isMapping(metric) ? metric : {};
  const pairs = Object.entries(labels).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
  const sample = Array.isArray(value) ? ` = ${String(value[1])}` : "";
  return `${`${String(name)}{${pairs.join(", ")}}`.slice(0, 300)}${sample}`;
}

/** Open only for a whole, successful answer with no series in it. */
export function judgeAnswer(name: string, status: number, text: string): Reading {
  const body = parsed(text);
  if (status !== 200 || body.status !== "success" || !isMapping(body.data)) {
    // Prometheus explains in `error`, and the API server in `message`.
    const said = [body.error, body.message].find((one) => typeof one === "string");
    const cause = said?.slice(0, 300) ?? "the reply is not an answer from Prometheus";
    return unreadGate(name, `HTTP ${status}: ${cause}`, PROMETHEUS_REMEDY);
  }
  const { resultType, result } = body.data;
  if ((resultType !== "vector" && resultType !== "matrix") || !Array.isArray(result)) {
    const why = `its query gives a ${String(resultType)}, not a list of series`;
    return closedFor(name, why, "write a query that returns series only when something is wrong");
  }
  if (result.length > 0) {
    const series = listed(result.map(seriesText), 3);
    const why = `its query returns ${count(result.length, "series", "series")}: ${series}`;
    return closedFor(name, why, "wait until the query returns nothing, or fix what it reports");
  }
  if (Array.isArray(body.warnings) && body.warnings.length > 0) {
    const cause = `the answer may be incomplete: ${String(body.warnings[0]).slice(0, 300)}`;
    return unreadGate(name, cause, PROMETHEUS_REMEDY);
  }
  return openGate(name, "its query returns no series");
}
