import type { Manifest } from "../api.ts";

/** Holds a Behaviour as JSON. The kubelet follows changes to it. */
export const BEHAVIOUR_ANNOTATION = "sandbox.slipway.test/behaviour";

/** What a pod settles into. `untouched` leaves its status to the test. */
export type PodState =
  "ready" | "unready" | "crash-loop" | "image-pull" | "mount-denied" | "pending" | "untouched";

export interface Behaviour {
  startMs?: number;
  /** After `startMs`, the container's command runs as a process. It is ready when its probe is answered. */
  runs?: boolean;
  /** It reports an IP, and so shows in EndpointSlices, although nothing listens there. */
  hasIp?: boolean;
  /** Cut short by the grace period, as a real kubelet would kill the container then. */
  stopMs?: number;
  /** Stays Terminating. */
  neverStops?: boolean;
  state?: PodState;
  /** Runs, but is not ready while its node is cordoned, as if it needed a pod that cannot be placed. */
  needsUncordon?: boolean;
  /** Ends by itself, this long after it started. */
  finishes?: { phase: "Succeeded" | "Failed"; afterMs?: number };
  /** Replaces `activeDeadlineSeconds`, of which a recycler pod has at least 60. */
  deadlineMs?: number;
}

export const RECYCLER_OUTCOMES = {
  success: { finishes: { phase: "Succeeded", afterMs: 200 } },
  /** The scrub runs, and exits with status 1. */
  permission: { finishes: { phase: "Failed", afterMs: 200 } },
  "image-pull": { state: "image-pull" },
  /** The NFS server refuses the mount. */
  "mount-denied": { state: "mount-denied" },
  /** Scrubs until told otherwise. */
  running: {},
} satisfies Record<string, Behaviour>;

export const behaviourOf = (pod: Manifest): Behaviour =>
  JSON.parse(pod.metadata.annotations?.[BEHAVIOUR_ANNOTATION] ?? "{}") as Behaviour;
