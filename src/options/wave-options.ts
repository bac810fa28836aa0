import type { Table } from "./table.ts";

/** What a plan and a roll share about their waves. */
export const waveOptions = {
  pools: {
    type: "mappings",
    description:
      "Groups of workers, in the order that they go. A worker belongs to the first pool that matches; the rest go last. A wave holds one pool, and the canary is of the first.",
    options: {
      selector: { type: "selector", required: true, description: "A label selector for its nodes." },
      max_unavailable: {
        type: "amount",
        description: "A count, or a percentage of the pool's nodes. The roll's, if not given.",
      },
      soak: { type: "duration", description: "The soak after each of its waves. The roll's, if not given." },
    },
  },
  soak: {
    type: "duration",
    default: 0,
    description: "How long gates, nodes and workloads must stay good after each wave.",
  },
} as const satisfies Table;

export const balancerOptions = {
  exclude_from_load_balancers: {
    type: "booleanOrAuto",
    default: "auto",
    description:
      "Whether a node leaves the load balancers while it is upgraded. With auto, it does where the cluster has a Service of type LoadBalancer.",
  },
  load_balancer_wait: {
    type: "duration",
    default: 30,
    description: "How long a load balancer needs to let go of a node. The wait runs beside the drain.",
  },
} as const satisfies Table;
