import { InputError } from "../core/errors.ts";
import { builtInGates } from "../core/gates/built-in.ts";
import type { Gate } from "../core/gates/gate.ts";
import { proxyPathOf } from "../core/gates/prometheus.ts";
import { parseSelector } from "../core/kube/selector.ts";
import { isHttpUrl } from "../core/text.ts";
import type { ArgsOf, Table } from "./table.ts";

const MOST_GATES = 100;

export const gateOptions = {
  gates: {
    type: "mappings",
    description: "Your own gates. Each has a name, and either resource and expr, or prometheus.",
    options: {
      name: { type: "string", required: true, description: "What results call the gate." },
      resource: {
        type: "mapping",
        description: "The objects to check. The gate is closed if none matches.",
        options: {
          api_version: {
            type: "string",
            required: true,
            aliases: ["apiVersion"],
            description: "Such as apps/v1. A group alone means the version that the cluster prefers.",
          },
          kind: { type: "string", required: true, description: "Such as Deployment." },
          namespace: { type: "string", description: "All namespaces where omitted." },
          name: { type: "string", description: "Only the object of this name." },
          selector: { type: "selector", description: "Only the objects with these labels." },
        },
      },
      expr: {
        type: "string",
        description: "CEL over metadata, spec and status. The gate is open when it is true for every object.",
      },
      checked_at: {
        type: "string",
        description:
          "CEL that gives the time of an object's status. After a wave, an older status does not count.",
      },
      prometheus: {
        type: "mapping",
        description: "A query. The gate is open when it succeeds and returns no series.",
        options: {
          url: { type: "string", secret: true, description: "Such as http://127.0.0.1:9090." },
          bearer_token: { type: "string", secret: true, description: "A token to send to the url." },
          ca_cert: {
            type: "path",
            description: "The file of the authority that signed the url's certificate.",
          },
          validate_certs: {
            type: "boolean",
            description: "Whether to check the url's certificate. Default true.",
          },
          service: {
            type: "string",
            description: "NAMESPACE/NAME:PORT of a Service, which is reached through the API server.",
          },
          query: { type: "string", required: true, description: "PromQL." },
        },
      },
    },
  },
  skip_gates: {
    type: "list",
    choices: builtInGates.map(({ name }) => name),
    description: "Built-in gates to leave out.",
  },
} as const satisfies Table;

export type GateArgs = ArgsOf<typeof gateOptions>;

function faultIn({ resource, expr, checked_at, prometheus }: Gate): string | undefined {
  if (resource && prometheus) return "has both resource and prometheus: make them two gates";
  if (resource) {
    parseSelector(resource.selector ?? "");
    if (!/^[a-z0-9][a-z0-9.-]*(\/v\d\w*)?$/.test(resource.api_version))
      return `has the api_version ${JSON.stringify(resource.api_version)}: write it as in apps/v1`;
    const bad = [resource.namespace, resource.name].find((name) => name && /[/%,=\\\s]|^\.\.?$/.test(name));
    if (bad) return `names ${JSON.stringify(bad)}, which is not a name in Kubernetes`;
    return expr === undefined ? "needs expr beside resource" : undefined;
  }
  if (!prometheus) return "needs resource and expr, or prometheus";
  if (expr !== undefined || checked_at !== undefined)
    return "has prometheus, so it cannot have expr or checked_at";
  const { url, service } = prometheus;
  if ((url === undefined) === (service === undefined))
    return "needs exactly one of prometheus.url and prometheus.service";
  // A URL may hold a password, so it is not quoted.
  if (url !== undefined && !isHttpUrl(url)) return "needs a prometheus.url such as http://127.0.0.1:9090";
  if (service !== undefined && !proxyPathOf(service))
    return "needs a prometheus.service such as monitoring/prometheus-k8s:web";
  return undefined;
}

/** Rejects with InputError for a bad gate or expression. It reads nothing from the cluster. */
export async function validateGates({ gates = [], skip_gates = [] }: GateArgs): Promise<void> {
  if (gates.length > MOST_GATES) throw new InputError(`gates has more than ${MOST_GATES} entries`);
  const names = new Set<string>();
  for (const gate of gates) {
    const { name } = gate;
    if (names.has(name)) throw new InputError(`two gates are named ${name}`);
    names.add(name);
    if (builtInGates.some((builtIn) => builtIn.name === name) && !skip_gates.includes(name))
      throw new InputError(`${name} is a built-in gate: choose another name, or add ${name} to skip_gates`);
    const fault = faultIn(gate);
    if (fault) throw new InputError(`the gate ${name} ${fault}`);
    if (gate.resource) (await import("../core/gates/judge-objects.ts")).judgeFor(gate, false);
  }
}
