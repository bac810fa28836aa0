import { createHash } from "node:crypto";
import { conditionOf, type Manifest } from "../api.ts";
import type { PodState } from "./behaviour.ts";

export type Stage = Exclude<PodState, "untouched"> | "succeeded" | "failed" | "deadline";

const ACCESS_DENIED =
  "mount failed: exit status 32\nOutput: mount.nfs: access denied by server while mounting";

const PHASES: Record<Stage, string> = {
  pending: "Pending",
  "image-pull": "Pending",
  "mount-denied": "Pending",
  ready: "Running",
  unready: "Running",
  "crash-loop": "Running",
  succeeded: "Succeeded",
  failed: "Failed",
  deadline: "Failed",
};

function containerState(stage: Stage, container: Manifest, now: string): Manifest {
  const ended = (exitCode: number, reason: string) => ({
    terminated: { exitCode, reason, startedAt: now, finishedAt: now },
  });
  switch (stage) {
    case "ready":
    case "unready":
      return { state: { running: { startedAt: now } } };
    case "image-pull":
      return {
        state: {
          waiting: { reason: "ImagePullBackOff", message: `Back-off pulling image "${container.image}"` },
        },
      };
    case "crash-loop": {
      const message = `back-off 40s restarting failed container=${container.name}`;
      return {
        state: { waiting: { reason: "CrashLoopBackOff", message } },
        lastState: ended(1, "Error"),
        restartCount: 3,
      };
    }
    case "succeeded":
      return { state: ended(0, "Completed") };
    case "failed":
      return { state: ended(1, "Error") };
    case "deadline":
      return { state: ended(137, "ContainerStatusUnknown") };
    default:
      return { state: { waiting: { reason: "ContainerCreating" } } };
  }
}

function containerIdOf(pod: Manifest, container: Manifest, restartCount: number): string {
  const hash = createHash("sha256").update(`${pod.metadata.uid} ${container.name} ${restartCount}`);
  return `containerd://${hash.digest("hex")}`;
}

/** A strategic merge patch of the pod's status. */
export function statusAt(stage: Stage, pod: Manifest, restartCount: number, admittedAt: number): Manifest {
  const now = new Date().toISOString();
  const ready = stage === "ready";
  const names = pod.spec.containers.map((container: Manifest) => container.name).join(" ");
  const condition = (type: string, holds: boolean): Manifest => {
    const status = holds ? "True" : "False";
    const before = conditionOf(pod, type);
    return {
      type,
      status,
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : now,
      reason: holds ? null : stage === "succeeded" ? "PodCompleted" : "ContainersNotReady",
      message: holds || stage === "succeeded" ? null : `containers with unready status: [${names}]`,
    };
  };
  return {
    phase: PHASES[stage],
    startTime: pod.status.startTime ?? new Date(admittedAt).toISOString(),
    ...(stage === "deadline" && {
      reason: "DeadlineExceeded",
      message: "Pod was active on the node longer than the specified deadline",
    }),
    conditions: [
      condition("PodScheduled", true),
      condition("Initialized", true),
      condition("ContainersReady", ready),
      condition("Ready", ready),
    ],
    containerStatuses: pod.spec.containers.map((container: Manifest) => ({
      name: container.name,
      image: container.image,
      imageID: "",
      containerID: PHASES[stage] === "Pending" ? undefined : containerIdOf(pod, container, restartCount),
      ready,
      started: ready || stage === "unready",
      restartCount,
      ...containerState(stage, container, now),
    })),
  };
}

/** The warning that a real kubelet records for a pod at this stage. */
export function warningAt(stage: Stage, pod: Manifest): { reason: string; message: string } | undefined {
  const { name, image } = pod.spec.containers[0];
  const volume = pod.spec.volumes?.[0]?.name;
  const warnings: Partial<Record<Stage, { reason: string; message: string }>> = {
    "image-pull": { reason: "Failed", message: `Failed to pull image "${image}": not found` },
    "crash-loop": { reason: "BackOff", message: `Back-off restarting failed container ${name}` },
    "mount-denied": {
      reason: "FailedMount",
      message: `MountVolume.SetUp failed for volume "${volume}" : ${ACCESS_DENIED}`,
    },
    unready: {
      reason: "Unhealthy",
      message: "Readiness probe failed: HTTP probe failed with statuscode: 503",
    },
  };
  return warnings[stage];
}
