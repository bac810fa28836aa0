import { nameOf, pathOf, type Node, type Objects } from "../../core/kube/objects.ts";
import {
  EXCLUSION_LABEL,
  isDark,
  isLoadBalancer,
  servesLoadBalancers,
  type Service,
} from "../../core/kube/services.ts";
import type { ReadinessLog } from "../../core/record/readiness.ts";
import { groupBy } from "../../core/text.ts";
import type { Context, LiveView } from "../../ports.ts";

const SERVICE_LABEL = "kubernetes.io/service-name";
/** A look goes over every Service, so the changes that follow it are gathered for this long. */
const REST_MS = 100;

type Slice = Objects["EndpointSlice"];

export interface ServiceWatch {
  services: LiveView<Service>;
  views: { current: boolean }[];
}

function smallService({ metadata: { name, namespace, uid, resourceVersion }, spec }: Service): Service {
  const { type, externalTrafficPolicy } = spec ?? {};
  return { metadata: { name, namespace, uid, resourceVersion }, spec: { type, externalTrafficPolicy } };
}

/** Its ready endpoints' nodes, under the name of its Service. */
function smallSlice({
  metadata: { namespace, labels, uid, resourceVersion },
  addressType,
  endpoints,
}: Slice): Slice {
  const ready = (endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false);
  return {
    metadata: { name: labels?.[SERVICE_LABEL] ?? "", namespace, uid, resourceVersion },
    addressType,
    endpoints: ready.map(({ nodeName }) => ({ nodeName, addresses: [] })),
  };
}

/** Only what says whether it serves load balancers. */
function smallNode(node: Node): Node {
  const { name, uid, resourceVersion, labels: all } = node.metadata;
  const labels = all?.[EXCLUSION_LABEL] === undefined ? undefined : { [EXCLUSION_LABEL]: "" };
  const conditions = node.status?.conditions?.filter(({ type }) => type === "Ready");
  return { metadata: { name, uid, resourceVersion, labels }, status: { conditions } };
}

/** Notes each Service in the log as a workload of one pod, which is ready unless the Service is dark. */
export async function watchServices(
  context: Context,
  log: ReadinessLog,
  onChange: () => void,
): Promise<ServiceWatch> {
  const { read, clock, signal } = context;
  let state: "starting" | "idle" | "resting" | "due" = "starting";
  function look(): void {
    if (state === "resting") state = "due";
    if (state !== "idle" || signal.aborted) return;
    const byService = groupBy(slices.items.values(), ({ metadata }) => pathOf(metadata));
    const serving = nodes && new Set([...nodes.items.values()].filter(servesLoadBalancers).map(nameOf));
    for (const service of services.items.values()) {
      const { uid, name, namespace = "" } = service.metadata;
      const readyOn = (byService.get(pathOf(service.metadata)) ?? []).flatMap(({ endpoints }) =>
        endpoints.map(({ nodeName }) => nodeName),
      );
      const ready = isDark(service, readyOn, serving) ? 0 : 1;
      log.note(uid, { apiVersion: "v1", kind: "Service", namespace, name, desired: 1, ready }, clock.now());
    }
    onChange();
    state = "resting";
    clock.after(REST_MS, () => {
      const isDue = state === "due";
      state = "idle";
      if (isDue) look();
    });
  }

  const [services, slices] = await Promise.all([
    read.watch("Service", {}, look, smallService),
    read.watch("EndpointSlice", {}, look, smallSlice),
  ]);
  const hasBalancers = [...services.items.values()].some(isLoadBalancer);
  const nodes = hasBalancers ? await read.watch("Node", {}, look, smallNode) : undefined;
  state = "idle";
  look();
  return { services, views: [services, slices, ...(nodes ? [nodes] : [])] };
}
