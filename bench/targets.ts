import { WORK, type Medians, type Work } from "./drain.ts";
import type { Target } from "./report.ts";
import type { Sample } from "./tools.ts";

const TIMES_KUBECTL = new Map<Work, number>([
  [WORK["100"], 12],
  [WORK["20"], 5.5],
  [WORK.budget, 4],
]);

/** The targets for this work that the tools which ran can speak to. */
export function drainTargets(work: Work, { slipway, floor, kubectl, module, k8s_drain }: Medians): Target[] {
  const targets: Target[] = [];
  const add = (target: string, measured: string, met: boolean) =>
    targets.push({ work: work.title, target, measured, met });
  const outpaces = (ours: Sample, peer: Sample, name: string, times: number): void => {
    const ratio = peer.seconds / ours.seconds;
    add(`at least ${times} times as fast as ${name}`, `${ratio.toFixed(1)} times`, ratio >= times);
  };
  if (module && k8s_drain && work === WORK["20"])
    outpaces(module, k8s_drain, "k8s_drain, in a playbook", 3.5);
  if (!slipway) return targets;
  const { seconds, requests, megabytes } = slipway;
  if (kubectl && TIMES_KUBECTL.has(work))
    outpaces(slipway, kubectl, "kubectl drain", TIMES_KUBECTL.get(work)!);
  if (floor) {
    const [target, limit] =
      work.pods === 0
        ? ["at most 1.5 times the floor", floor.seconds * 1.5]
        : ["at most 1.2 times the floor, plus 0.1 s", floor.seconds * 1.2 + 0.1];
    add(target, `${seconds.toFixed(3)} s of ${limit.toFixed(3)} s`, seconds <= limit);
  }
  if (!work.maxUnavailable)
    add(`at most ${work.pods + 15} requests`, String(requests), requests <= work.pods + 15);
  if (work === WORK["100"] && megabytes) add("under 120 MB", `${megabytes.toFixed(0)} MB`, megabytes < 120);
  return targets;
}

export function sizeTargets([{ slipway: small }, { slipway: large }]: [Medians, Medians]): Target[] {
  if (!small || !large) return [];
  const work = "ten times the other pods";
  const within = (what: string, ratio: number): Target => ({
    work,
    target: `${what} within 20%`,
    measured: `${ratio.toFixed(2)} times`,
    met: ratio <= 1.2,
  });
  const measured = `${small.requests}, then ${large.requests}`;
  return [
    { work, target: "no more requests", measured, met: large.requests <= small.requests },
    within("time", large.seconds / small.seconds),
    ...(small.megabytes ? [within("memory", large.megabytes / small.megabytes)] : []),
  ];
}
