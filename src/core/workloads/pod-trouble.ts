import { conditionOf, isReady, type Pod } from "../kube/objects.ts";
import { isFinished, isTerminating } from "../kube/pods.ts";
import { count, listed } from "../text.ts";

type Container = NonNullable<NonNullable<Pod["status"]>["containerStatuses"]>[number];

export interface Trouble {
  cause: "scheduling" | "image" | "crash" | "config" | "probe" | "starting" | "other";
  phrase: string;
}

const STARTING = ["ContainerCreating", "PodInitializing"];

function detail(...parts: (string | undefined)[]): string {
  const text = parts.filter(Boolean).join(": ").trim().replace(/\.$/, "");
  return text ? ` (${text})` : "";
}

function containerTrouble({ name, image, state, lastState, restartCount }: Container): Trouble | undefined {
  const { reason = "", message } = state?.waiting ?? {};
  if (/ImagePull|ImageNeverPull|ImageName|ImageInspect/.test(reason))
    return { cause: "image", phrase: `cannot pull the image ${image}${detail(reason, message)}` };
  if (reason === "CrashLoopBackOff" || state?.terminated?.exitCode) {
    const end = state?.terminated ?? lastState?.terminated;
    const facts = [reason, end?.reason, end && `exit code ${end.exitCode}`, count(restartCount, "restart")];
    return { cause: "crash", phrase: `container ${name} crashes (${facts.filter(Boolean).join(", ")})` };
  }
  if (reason && !STARTING.includes(reason))
    return { cause: "config", phrase: `container ${name} cannot start${detail(reason, message)}` };
  return undefined;
}

function schedulingTrouble(pod: Pod): Trouble {
  const { reason, message } = conditionOf(pod, "PodScheduled") ?? {};
  // What preemption could not do is long, and never the cause.
  const verdict = message?.replace(/\s*(no new claims to deallocate, )?preemption:.*/s, "") || reason;
  return { cause: "scheduling", phrase: verdict ? `unschedulable${detail(verdict)}` : "not scheduled yet" };
}

/** From the pod's status alone. */
export function troubleOf(pod: Pod): Trouble {
  const { phase, reason, message, initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  if (isTerminating(pod)) return { cause: "other", phrase: "terminating" };
  if (isFinished(pod))
    return { cause: "other", phrase: `${phase === "Failed" ? "failed" : "ended"}${detail(reason, message)}` };
  if (!pod.spec?.nodeName) return schedulingTrouble(pod);
  if (isReady(pod)) return { cause: "other", phrase: "ready" };

  const broken = [...initContainerStatuses, ...containerStatuses].map(containerTrouble).find(Boolean);
  if (broken) return broken;
  const init = initContainerStatuses.find(({ state, ready }) => state?.running && !ready);
  if (init) return { cause: "starting", phrase: `init container ${init.name} still runs` };
  if (phase !== "Running") return { cause: "starting", phrase: "starting" };

  const unready = containerStatuses.filter(({ ready }) => !ready).map(({ name }) => name);
  if (unready.length > 0)
    return { cause: "probe", phrase: `running, but container ${listed(unready)} is not ready` };
  const ready = conditionOf(pod, "Ready");
  return { cause: "other", phrase: `running, but not ready${detail(ready?.reason, ready?.message)}` };
}

/** A short phrase, such as "starting" or "cannot pull the image shop:2 (ErrImagePull)". */
export function whyNotReady(pod: Pod): string {
  return troubleOf(pod).phrase;
}
