import { pathOf, type LimitRange, type PodSpec } from "../kube/objects.ts";
import { amountOf, amountsOf, totalOf, type Amounts } from "../plan/scheduler/requests.ts";
import { containersOf, defaultLimitsOf, type Limit } from "./replacement.ts";

function faultsOf(limit: Limit, requests: Amounts, limits: Amounts): string[] {
  const { min = {}, max = {}, maxLimitRequestRatio = {} } = limit;
  return [
    ...Object.entries(defaultLimitsOf(limit)).flatMap(([name, byDefault]) =>
      (requests.get(name) ?? 0) > (limits.get(name) ?? Infinity)
        ? `a ${name} limit, or a request of at most the default limit of ${byDefault},`
        : [],
    ),
    ...Object.entries(min).flatMap(([name, least]) =>
      (requests.get(name) ?? 0) < amountOf(name, least) ? `a ${name} request of at least ${least}` : [],
    ),
    ...Object.entries(max).flatMap(([name, most]) =>
      Math.max(limits.get(name) ?? Infinity, requests.get(name) ?? 0) > amountOf(name, most)
        ? `a ${name} limit of at most ${most}`
        : [],
    ),
    ...Object.entries(maxLimitRequestRatio).flatMap(([name, ratio]) =>
      (1000 * (limits.get(name) ?? Infinity)) / (requests.get(name) ?? 0) > amountOf("cpu", ratio)
        ? `a ${name} limit of at most ${ratio} times the request`
        : [],
    ),
  ];
}

/** Why a LimitRange refuses a pod that has been given its defaults. */
export function limitRangeRefusal(spec: PodSpec, ranges: LimitRange[]): string | undefined {
  for (const { metadata, spec: { limits = [] } = {} } of ranges)
    for (const limit of limits) {
      const sizes: Record<string, [Amounts, Amounts][]> = {
        Pod: [[totalOf(spec, "requests"), totalOf(spec, "limits")]],
        Container: containersOf(spec).map(({ resources }) => [
          amountsOf(resources?.requests),
          amountsOf(resources?.limits),
        ]),
      };
      const [fault] = (Object.hasOwn(sizes, limit.type) ? sizes[limit.type]! : []).flatMap((size) =>
        faultsOf(limit, ...size),
      );
      if (fault) return `LimitRange ${pathOf(metadata)} needs ${fault} for each ${limit.type.toLowerCase()}`;
    }
  return undefined;
}
