import { DateTime, IANAZone } from "luxon";
import { InputError } from "../errors.ts";
import { isMapping } from "../kube/objects.ts";
import { didYouMean } from "../nearest.ts";
import { duration } from "../record/time.ts";

/** When waves may start. A window belongs to the day on which it starts. */
export interface Window {
  /** Monday is 1, and Sunday 7. */
  days: number[];
  /** Minutes after midnight. An end that is not after the start is on the next day. */
  start: number;
  end: number;
  timezone: string;
}

export type WindowVerdict =
  /** `closes` is absent where the window never closes. */
  | { open: true; closes?: string }
  /** `opens` is the next opening that has room for the wave, and is absent where none has. */
  | { open: false; cause: "closed" | "overrun" | "too_long"; reason: string; opens?: string };

const NAME = "slipway_window";
const KEYS = ["days", "start", "end", "timezone"];
const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_A_DAY = 24 * 60;
/** Every weekday comes twice in this time, so one short night at a change of the clocks hides nothing. */
const DAYS_AHEAD = 15;

function dayOf(word: string): number {
  const name = word.toLowerCase().replace(/s?\.?$/, "");
  const fitting = DAYS.filter((day) => name !== "" && day.startsWith(name));
  if (fitting.length === 1) return DAYS.indexOf(fitting[0]!) + 1;
  throw new InputError(`${NAME}.days has "${word}": write days as mon, tue, wed, thu, fri, sat and sun`);
}

/** "sat", or a range such as "fri-mon". */
function daysIn(word: string): number[] {
  const [, from = word, to = from] = /^(\w+)-(\w+)$/.exec(word) ?? [];
  const first = dayOf(from);
  return Array.from({ length: ((dayOf(to) - first + 7) % 7) + 1 }, (_, step) => ((first - 1 + step) % 7) + 1);
}

function daysOf(given: unknown): number[] {
  const words = [given ?? "mon-sun"].flat().flatMap((item) => {
    const text = typeof item === "string" ? item : JSON.stringify(item);
    return text.replace(/\s*-\s*/g, "-").match(/[^\s,]+/g) ?? [];
  });
  if (words.length === 0) throw new InputError(`${NAME}.days is empty: leave it out for every day`);
  return [...new Set(words.flatMap(daysIn))].sort();
}

const clockOf = (minutes: number): string =>
  [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, "0")).join(":");

function minutesIn(text: string): number {
  const [, hours, minutes] = /^(\d\d?):([0-5]\d)(?::00)?$/.exec(text) ?? [];
  return Number(hours) * 60 + Number(minutes);
}

function minutesOf(key: "start" | "end", given: unknown): number {
  if (given === undefined || given === null) throw new InputError(`${NAME} needs ${key}, such as "22:00"`);
  const latest = MINUTES_A_DAY - (key === "start" ? 1 : 0);
  const total = minutesIn(String(given).trim());
  if (total <= latest) return total;
  // YAML reads an unquoted 16:40 in base 60, as 1000. That cannot be told from a 1000 that means 10:00.
  const meanings =
    typeof given === "number" && Number.isInteger(given) && given >= 60
      ? [minutesIn(String(given).replace(/\d\d$/, ":$&")), given].filter((one) => one <= latest)
      : [];
  const times = meanings.map((one) => `"${clockOf(one)}"`).join(" or ");
  const number = `the number ${String(given)}, which is ambiguous: write ${times}`;
  const other = `${JSON.stringify(given)}: write a time from "00:00" to "${clockOf(latest)}"`;
  throw new InputError(`${NAME}.${key} is ${times ? number : other}, in quotes`);
}

function zoneOf(given: unknown): string {
  const example = "such as Europe/London or UTC";
  if (given === undefined || given === null) throw new InputError(`${NAME} needs timezone, ${example}`);
  const name = typeof given === "string" ? given.trim() : "";
  // Node.js takes BST for Bangladesh, and EST for a zone without summer time.
  if (/^(?!UTC|GMT)[a-z]{3}$/i.test(name))
    throw new InputError(`${NAME}.timezone "${name}" is ambiguous: use a name ${example}`);
  if (IANAZone.isValidZone(name)) return name;
  const hint = didYouMean(String(given), Intl.supportedValuesOf("timeZone")) || `: use a name ${example}`;
  throw new InputError(`${NAME}.timezone ${JSON.stringify(given)} is not a time zone${hint}`);
}

/** Undefined where no window is set. */
export function parseWindow(given: unknown): Window | undefined {
  if (given === undefined || given === null || given === "") return undefined;
  if (!isMapping(given))
    throw new InputError(`${NAME} must be a mapping, such as {start: "22:00", end: "05:00", timezone: UTC}`);
  if (Object.keys(given).length === 0) return undefined;
  const unknown = Object.keys(given).find((key) => !KEYS.includes(key));
  const hint = didYouMean(unknown ?? "", KEYS) || `: its keys are ${KEYS.join(", ")}`;
  if (unknown !== undefined) throw new InputError(`${NAME} has no key "${unknown}"${hint}`);
  const [start, end] = [minutesOf("start", given.start), minutesOf("end", given.end)];
  const wholeDays = 'for whole days, use "00:00" to "24:00"';
  if (start === end) throw new InputError(`${NAME} starts and ends at ${clockOf(end)}: ${wholeDays}`);
  return { days: daysOf(given.days), start, end, timezone: zoneOf(given.timezone) };
}

/** "sat, sun 22:00 to 05:00 (Europe/Berlin)". */
export function describeWindow({ days, start, end, timezone }: Window): string {
  const names = days.length === 7 ? "every day" : days.map((day) => DAYS[day - 1]!.slice(0, 3)).join(", ");
  return `${names} ${clockOf(start)} to ${clockOf(end)} (${timezone})`;
}

/**
 * The first moment at which the clocks show this time or a later one: a time that comes twice is its
 * first, and a time that the clocks jump over is the moment of the jump.
 */
function momentOf(date: DateTime, minutes: number, zone: string): number {
  const wall = date.plus({ minutes });
  const local = wall.setZone(zone, { keepLocalTime: true });
  let moment = Math.min(...local.getPossibleOffsets().map((one) => one.toMillis()));
  const shownAt = (ms: number): number => ms + IANAZone.create(zone).offset(ms) * 60_000;
  while (shownAt(moment - 60_000) >= wall.toMillis()) moment -= 60_000;
  return moment;
}

/** The openings that are not over at `now`, in order. Those that touch are joined. */
function openingsFrom({ days, start, end, timezone }: Window, now: number): { from: number; to: number }[] {
  const today = DateTime.fromMillis(now, { zone: timezone }).setZone("utc", { keepLocalTime: true });
  const openings: { from: number; to: number }[] = [];
  for (let ahead = -1; ahead <= DAYS_AHEAD; ahead++) {
    const date = today.startOf("day").plus({ days: ahead });
    if (!days.includes(date.weekday)) continue;
    const from = momentOf(date, start, timezone);
    const to = momentOf(date, end > start ? end : end + MINUTES_A_DAY, timezone);
    const last = openings.at(-1);
    if (last?.to === from) last.to = to;
    else if (to > from) openings.push({ from, to });
  }
  return openings.filter(({ to }) => to > now);
}

/** Whether a wave that should take `seconds` may start at `now`. Pass 0 where its time is not known. */
export function mayStart(window: Window, now: number, seconds: number): WindowVerdict {
  if (window.days.length === 7 && window.end - window.start === MINUTES_A_DAY) return { open: true };
  const local = (ms: number): DateTime => DateTime.fromMillis(ms, { zone: window.timezone, locale: "en" });
  const iso = (ms: number): string => local(ms).toISO({ suppressMilliseconds: true })!;
  const openings = openingsFrom(window, now);
  const current = openings.find(({ from }) => from <= now);
  const roomy = openings.find(({ from, to }) => Math.max(from, now) + seconds * 1000 <= to);
  if (roomy && roomy === current) return { open: true, closes: iso(roomy.to) };

  const needs = `the next wave should take ${duration(seconds)}`;
  if (!roomy) {
    const reason = `${needs}, which is longer than the window ${describeWindow(window)}: make the window longer`;
    return { open: false, cause: "too_long", reason };
  }
  const why = current
    ? `${needs}, and the window closes in ${duration((current.to - now) / 1000)}`
    : "the window is closed";
  const next = `${local(roomy.from).toFormat("ccc yyyy-MM-dd 'at' HH:mm")} (${window.timezone})`;
  const reason = `${why}; it opens again on ${next}`;
  return { open: false, cause: current ? "overrun" : "closed", reason, opens: iso(roomy.from) };
}
