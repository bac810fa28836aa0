import type { KubeEvent } from "../kube/objects.ts";
import { groupBy } from "../text.ts";

function timeOf(event: KubeEvent): number {
  const { series, lastTimestamp, eventTime, metadata } = event;
  return Date.parse(
    series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? "",
  );
}

/** Events by the UID of their object, so that none of an earlier namesake is quoted. They explain; they never judge. */
export class EventLog {
  readonly #byObject: Map<string | undefined, KubeEvent[]>;

  constructor(events: KubeEvent[] = []) {
    const newestFirst = events.toSorted((a, b) => timeOf(b) - timeOf(a));
    this.#byObject = groupBy(newestFirst, (event) => event.involvedObject.uid);
  }

  /** The messages with this reason, newest first, back to the last event whose reason is `fixedBy`. */
  messages(uid: string | undefined, reason: string, fixedBy?: string): string[] {
    const events = (uid && this.#byObject.get(uid)) || [];
    const cure = events.find((event) => fixedBy && event.reason === fixedBy);
    return events
      .filter((event) => event.reason === reason && (!cure || timeOf(event) >= timeOf(cure)))
      .flatMap((event) => event.message?.trim().replace(/\.$/, "") || []);
  }
}
