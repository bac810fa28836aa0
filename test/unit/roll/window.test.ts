import { describe, expect, test } from "vitest";
import { describeWindow, mayStart, parseWindow } from "../../../src/core/roll/window.ts";

const night = { start: "22:00", end: "05:00", timezone: "Europe/Berlin" };
const HOUR = 3600;
const ask = (window: object, now: string, seconds = 0) =>
  mayStart(parseWindow({ ...night, ...window })!, Date.parse(now), seconds);

describe("reading slipway_window", () => {
  test.each([
    [{}, "every day 22:00 to 05:00"],
    [{ start: " 9:30", end: "24:00:00" }, "every day 09:30 to 24:00"],
    [{ days: ["Sunday", "SAT", "sat"] }, "sat, sun 22:00 to 05:00"],
    [{ days: ["Tues", "thurs.", "W", "Mondays"] }, "mon, tue, wed, thu 22:00 to 05:00"],
    [{ days: "sa, su" }, "sat, sun 22:00 to 05:00"],
    [{ days: ["fri - mon"] }, "mon, fri, sat, sun 22:00 to 05:00"],
  ])("%j is %s", (given, text) => {
    expect(describeWindow(parseWindow({ ...night, ...given })!)).toBe(`${text} (Europe/Berlin)`);
  });

  test.each([undefined, null, "", {}])("%j is no window", (given) => {
    expect(parseWindow(given)).toBeUndefined();
  });

  test.each([
    [{ start: 22 }, 'start is 22: write a time from "00:00" to "23:59", in quotes'],
    [{ start: 79200 }, "start is 79200"],
    [{ start: "24:00" }, 'start is "24:00"'],
    [{ end: "5pm" }, 'end is "5pm"'],
    [{ end: "22:60" }, 'end is "22:60"'],
    [{ end: undefined }, "needs end"],
    [{ start: 1000 }, 'start is the number 1000, which is ambiguous: write "10:00" or "16:40", in quotes'],
    [{ end: 1320 }, 'end is the number 1320, which is ambiguous: write "13:20" or "22:00", in quotes'],
    [{ start: 1380 }, 'write "23:00", in quotes'],
    [{ start: 2200 }, 'write "22:00", in quotes'],
    [{ timezone: "BST" }, /timezone "BST" is ambiguous.*Europe\/London/],
    [{ timezone: "ist" }, 'timezone "ist" is ambiguous'],
    [{ timezone: "EST" }, 'timezone "EST" is ambiguous'],
    [{ end: "22:00" }, "starts and ends at 22:00"],
    [{ days: [] }, "days is empty"],
    [{ days: ["t"] }, 'days has "t"'],
    [{ days: ["s"] }, 'days has "s"'],
    [{ days: [6] }, 'days has "6"'],
    [{ days: ["weekend"] }, 'days has "weekend"'],
    [{ timezone: undefined }, "needs timezone"],
    [{ timezone: "Europe/Berlim" }, /is not a time zone.*Europe\/Berlin/],
    [{ time_zone: "UTC" }, /no key "time_zone".*timezone/],
  ])("%j is refused", (given, words) => {
    expect(() => parseWindow({ ...night, ...given })).toThrow(words);
  });

  test.each(["UTC", "utc", "GMT", "Etc/UTC", "Japan"])("the time zone %s is clear", (timezone) => {
    expect(parseWindow({ ...night, timezone })).toMatchObject({ timezone });
  });

  test("text in place of a mapping is refused", () => {
    expect(() => parseWindow("22:00-05:00")).toThrow("must be a mapping");
  });
});

// 9 January 2027 is a Saturday.
describe("a window over midnight belongs to the day on which it starts", () => {
  test.each([
    ["2027-01-09T02:00+01:00", 0, { cause: "closed", opens: "2027-01-09T22:00:00+01:00" }],
    ["2027-01-09T21:59:59+01:00", 0, { cause: "closed" }],
    ["2027-01-09T22:00+01:00", 7 * HOUR, { open: true, closes: "2027-01-10T05:00:00+01:00" }],
    ["2027-01-10T00:00+01:00", 0, { open: true }],
    ["2027-01-10T04:30+01:00", 1800, { open: true }],
    ["2027-01-10T04:30+01:00", 1801, { cause: "overrun", opens: "2027-01-16T22:00:00+01:00" }],
    ["2027-01-10T05:00+01:00", 0, { cause: "closed", opens: "2027-01-16T22:00:00+01:00" }],
    ["2027-01-10T23:00+01:00", 0, { cause: "closed" }],
    ["2027-01-09T22:00+01:00", 7 * HOUR + 1, { cause: "too_long" }],
  ])("at %s, a wave of %i s", (now, seconds, verdict) => {
    expect(ask({ days: ["sat"] }, now, seconds)).toMatchObject(verdict);
  });

  test("the day is the window's own, not UTC's", () => {
    const window = { days: ["mon"], start: "01:00", end: "03:00", timezone: "Pacific/Auckland" };
    expect(ask(window, "2027-01-10T12:30Z")).toMatchObject({ open: true });
  });

  test("whole days that touch are one opening", () => {
    const days = { start: "00:00", end: "24:00" };
    expect(ask({ ...days, days: "sat-sun" }, "2027-01-09T23:50+01:00", HOUR)).toEqual({
      open: true,
      closes: "2027-01-11T00:00:00+01:00",
    });
    expect(ask(days, "2027-01-09T23:50+01:00", 1000 * HOUR)).toEqual({ open: true });
  });

  test("a refusal says why, and when to come back", () => {
    expect(ask({}, "2027-01-10T04:50+01:00", 900)).toMatchObject({
      reason:
        "the next wave should take 15 min, and the window closes in 10 min; it opens again on Sun 2027-01-10 at 22:00 (Europe/Berlin)",
    });
  });
});

// Berlin's clocks jump from 02:00 to 03:00 on 28 March 2027, and from 03:00 back to 02:00 on 31 October.
describe("when the clocks change", () => {
  test.each([
    [{}, "2027-03-27T22:00+01:00", 6 * HOUR, { open: true, closes: "2027-03-28T05:00:00+02:00" }],
    [{}, "2027-03-27T22:00+01:00", 6 * HOUR + 1, { cause: "overrun", opens: "2027-03-28T22:00:00+02:00" }],
    [{ days: "sat" }, "2027-03-27T12:00+01:00", 7 * HOUR, { opens: "2027-04-03T22:00:00+02:00" }],
    [{ end: "02:30" }, "2027-03-28T01:00+01:00", 0, { closes: "2027-03-28T03:00:00+02:00" }],
    [{ start: "02:30" }, "2027-03-28T01:59+01:00", 0, { opens: "2027-03-28T03:00:00+02:00" }],
    [{ start: "02:10", end: "02:50" }, "2027-03-28T01:00+01:00", 0, { opens: "2027-03-29T02:10:00+02:00" }],
    [{}, "2027-10-30T22:00+02:00", 8 * HOUR, { open: true, closes: "2027-10-31T05:00:00+01:00" }],
    [{ end: "02:30" }, "2027-10-31T02:15+02:00", 0, { closes: "2027-10-31T02:30:00+02:00" }],
    [{ end: "02:30" }, "2027-10-31T02:15+01:00", 0, { cause: "closed" }],
    [{ start: "02:30" }, "2027-10-31T02:15+01:00", 0, { open: true }],
    [{ start: "00:00", timezone: "America/Havana" }, "2027-03-14T01:00-04:00", 4 * HOUR, { open: true }],
  ])("%j at %s, a wave of %i s", (window, now, seconds, verdict) => {
    expect(ask(window, now, seconds)).toMatchObject(verdict);
  });
});
