import { controllerKindOf, nextPod, refusalIn } from "../../core/admission/dry-run.ts";
import { Quotas } from "../../core/admission/quota.ts";
import { replacementOf, type Owner } from "../../core/admission/replacement.ts";
import { ApiError } from "../../core/errors.ts";
import type { Pod } from "../../core/kube/objects.ts";
import { controllerOf } from "../../core/kube/pods.ts";
import type { Context } from "../../ports.ts";
import { unlessForbidden } from "./optional.ts";

/** By a dry run: why the pod's replacement would be refused, "" if it would not, or undefined if that is unknown. */
export async function askAdmission({ read }: Context, pod: Pod): Promise<string | undefined> {
  const kind = controllerKindOf(pod);
  if (!kind) return undefined;
  const address = { namespace: pod.metadata.namespace, name: controllerOf(pod)!.name };
  const controller = await read.get(kind, address).catch(unlessForbidden);
  if (!controller) return undefined;
  const next = nextPod(pod, controller);
  try {
    await read.dryRunCreate("Pod", next);
    return "";
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return refusalIn(error, next);
  }
}

/** Why one more pod like this one would be refused, as far as this account may find out. */
export async function whyNoExtraPod(context: Context, pod: Pod, owner: Owner): Promise<string | undefined> {
  const { read } = context;
  const { namespace } = pod.metadata;
  const [quotas = [], ranges = [], mayCreate] = await Promise.all([
    read.list("ResourceQuota", { namespace }).catch(unlessForbidden),
    read.list("LimitRange", { namespace }).catch(unlessForbidden),
    read.may({ verb: "create", kind: "Pod", namespace }),
  ]);
  const full = new Quotas(quotas, []).whyNoRoom(pod, [replacementOf(pod, owner, ranges)]);
  const refusal = !full && mayCreate && (await askAdmission(context, pod));
  return refusal ? `its extra pod would be refused: ${refusal}` : full;
}
