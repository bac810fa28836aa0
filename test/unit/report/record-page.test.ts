import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { RollReport } from "../../../src/core/record/report.ts";
import { recordPage } from "../../../src/report/record-page.ts";
import { temporaryFile } from "../../support/process.ts";
import { at, exampleRoll, loggedNode, reportOn, rollOf, timesFrom } from "../record/example.ts";
import { openBrowser } from "./browser.ts";
import { widthOnPaper } from "./paper.ts";

let browser: Browser;
beforeAll(async () => void (browser = await openBrowser()), 60_000);
afterAll(() => browser?.close(), 60_000);

async function pageFor(report: RollReport) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  await page.goto(pathToFileURL(temporaryFile("record.html", recordPage(report))).href);
  return page;
}

const BARS = `[...document.querySelectorAll(".track")].map((track) => {
  const whole = track.getBoundingClientRect();
  const bars = [...track.children].map((bar) => bar.getBoundingClientRect());
  return [bars[0].left, bars.at(-1).right].map((x) => (x - whole.left) / whole.width);
})`;

test.each([
  [12, 3],
  [500, 25],
])(
  "at %i nodes, each has a bar where its time lies, and the forecast stands beside it",
  async (amount, width) => {
    const report = reportOn(exampleRoll(amount, width));
    const page = await pageFor(report);

    const share = (time?: string) =>
      expect.closeTo(
        (Date.parse(time!) - Date.parse(report.waves[0]!.started_at!)) / 1000 / report.roll.seconds,
        2,
      );
    expect(await page.evaluate(BARS)).toEqual(
      report.nodes.map(({ times }) => [share(times.cordoned), share(times.done)]),
    );
    expect(await page.locator("#nodes tbody tr:not(.more)").count()).toBe(amount);
    expect(
      await page.locator("#forecast table").last().locator("tbody tr").first().locator("td").allInnerTexts(),
    ).toEqual(["1 (1 node)", "5 min 20 s", "5 min 38 s"]);
    expect(await page.locator("#workloads tbody tr").first().locator("td").allInnerTexts()).toEqual(
      expect.arrayContaining(["Deployment shop/web", String(amount), "5 of 6"]),
    );
    expect((await page.locator(".timeline").boundingBox())!.height).toBeLessThan(1400);
    expect(await widthOnPaper(page)).toBeLessThanOrEqual(1);
    await page.setViewportSize({ width: 380, height: 700 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(380);
  },
);

test("a failed roll names the task, says that nothing was observed, and keeps the cluster's text as text", async () => {
  const odd = `"><b id="mark">&amp;</b>`;
  const node = loggedNode(odd, {
    times: timesFrom(0, 5, 1),
    from: odd,
    evicted: { [`Deployment shop/${odd}`]: 1 },
    surges: [`Deployment shop/${odd}`],
    findings: [{ code: "LocalData", severity: "warning", object: `Pod shop/${odd}`, message: odd }],
    failure: { task: odd, error: `${odd}\u001b[2J` },
  });
  const stop = { cause: "failed", at: at(9), msg: odd } as const;
  const roll = rollOf([[odd]], { name: odd, runner: odd, target: odd, state: "running", stop });
  const page = await pageFor(reportOn({ roll, nodes: [node] }));

  expect(await page.locator("#mark").count()).toBe(0);
  expect(await page.locator("h1").innerText()).toBe(`The roll ${odd} has failed`);
  expect(await page.locator("#failures article").innerText()).toContain(`${odd} failed at ${odd}`);
  expect(await page.locator("#failures article p").innerText()).toBe(`${odd}\\u001b[2J`);
  expect(await page.locator(".note").innerText()).toBe("Ready counts were not observed during this roll.");
  expect(await page.locator("#workloads tbody").innerText()).toContain("not observed");
  expect(await page.locator(".lane.error .stop").count()).toBe(1);
});
