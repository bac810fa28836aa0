import type { Node } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";

const PATIENCE = 2;
const LONGEST_MESSAGE = 1000;

/** Leaves an Event on a node. It is a courtesy: one that cannot be written fails nothing. */
export async function announce(
  context: Context,
  { metadata: { name, uid } }: Node,
  reason: string,
  message: string,
  type: "Normal" | "Warning" = "Normal",
): Promise<void> {
  const now = context.clock.now();
  const time = new Date(now).toISOString();
  const unique = `${now.toString(16)}${Math.random().toString(16).slice(2, 8)}`;
  await context
    .overtime(PATIENCE)
    .write.create("Event", {
      metadata: { namespace: "default", name: `slipway.${unique}` },
      involvedObject: { apiVersion: "v1", kind: "Node", name, uid },
      source: { component: "slipway" },
      type,
      reason,
      message: message.slice(0, LONGEST_MESSAGE),
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    })
    .catch(() => undefined);
}
