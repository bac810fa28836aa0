import type { NodeReport } from "../../core/drain/report.ts";
import type { Context } from "../../ports.ts";
import { NodeEmptier, type Shared } from "./empty-node.ts";
import { forecast, isHopeless, type PodForecast } from "./forecast.ts";
import { previewDrain } from "./preview.ts";
import type { Survey, Target } from "./survey.ts";

/** How a drain learns what becomes of each pod. */
export interface Method {
  /** Before the cordon. */
  foresee(target: Target): Promise<PodForecast[]>;
  empty(target: Target, forecasts: PodForecast[]): Promise<NodeReport>;
}

/** The API server's answers are quicker than a forecast, which only fail_fast needs. */
function byAsking(context: Context, survey: Survey, shared: Shared): Method {
  const { args } = survey;
  return {
    async foresee(target) {
      const forecasts = args.fail_fast ? await forecast(context, survey, target) : [];
      return forecasts.filter(({ findings }) => findings.some((one) => isHopeless(one, args)));
    },
    empty: (target) => new NodeEmptier(context, survey, target, shared).run(),
  };
}

function byReading(context: Context, survey: Survey): Method {
  return {
    foresee: (target) => forecast(context, survey, target),
    empty: (target, forecasts) => previewDrain(context, survey, target, forecasts),
  };
}

/** An eviction that is not sent gets no answer, and no pod moves, so the judgement has to give both. */
export function methodFor(context: Context, survey: Survey, shared: Shared): Method {
  return (context.write.stores ? byAsking : byReading)(context, survey, shared);
}
