import type { Option } from "./table.ts";

/** Its keys are left to `parseWindow`, which knows what YAML makes of an unquoted time. */
export const window = {
  type: "mapping",
  description:
    'When waves may start, such as {days: [sat, sun], start: "22:00", end: "05:00", timezone: Europe/Berlin}. Without days, every day. A window belongs to the day on which it starts.',
} as const satisfies Option;
