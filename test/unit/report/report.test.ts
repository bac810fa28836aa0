import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeRecord } from "../../../src/core/kube/records.ts";
import { temporaryFile, temporaryFolder } from "../../support/process.ts";
import { runCli } from "../../support/runners.ts";
import { openBrowser } from "./browser.ts";
import { example, exampleFlags } from "./example.ts";
import { widthOnPaper } from "./paper.ts";
import { app, node, nodes, snapshotOf } from "../plan/sketch.ts";

let browser: Browser;
beforeAll(async () => void (browser = await openBrowser()), 60_000);
afterAll(() => browser?.close(), 60_000);

async function reportOn(snapshot: unknown, flags: string[] = []) {
  const report = join(temporaryFolder(), "plan.html");
  const { stdout } = await runCli([
    "plan",
    "--snapshot",
    temporaryFile("snapshot.json", snapshot),
    ...flags,
    "--report",
    report,
  ]);
  const page = await browser.newPage();
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(report).href);
  return { page, requests, stdout };
}

test("the page shows nodes by wave and zone, leads from a node to its remedy, and fetches nothing", async () => {
  const { page, requests } = await reportOn(example, exampleFlags);
  expect(await page.locator("h1").innerText()).toBe("This roll is not feasible");
  expect((await page.locator("#waves thead th").allInnerTexts()).slice(0, 4)).toEqual([
    "Wave",
    "eu-west-1a",
    "eu-west-1b",
    "eu-west-1c",
  ]);
  expect(await page.locator("#waves tbody tr").nth(1).locator("th, .zone").allInnerTexts()).toEqual([
    "2 canary",
    "worker-a1",
    "",
    "",
  ]);
  expect(await page.locator(".node").count()).toBe(10);

  await page.getByRole("link", { name: "worker-b2" }).click();
  expect(await page.locator("article:target").innerText()).toMatch(
    /BudgetNeverAllows.*checkout-0 on worker-b2[^]*Remedy: .*scale Deployment/,
  );
  expect(requests.filter((url) => url !== page.url())).toEqual([]);

  await page.setViewportSize({ width: 380, height: 700 });
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(380);
});

test("the page says what was read, and the options that its verdict rests on", async () => {
  const { page } = await reportOn(example, ["--force", "--surge", "--accept", "BudgetNeverAllows"]);
  expect(await page.locator("dl").innerText()).toMatch(
    /Read from\s+\S+snapshot\.json[^]*Options\s+ignore_daemonsets; force; surge; accept: BudgetNeverAllows/,
  );
});

test("a node that a roll left out is named as that, and not as someone else's cordon", async () => {
  const out = node("n1", { spec: { unschedulable: true } });
  out.metadata.annotations = {
    "slipway.k8s/upgrade": writeRecord({ roll: "a", phase: "upgrading", ownsCordon: true, restore: {} }),
  };
  const { page } = await reportOn(snapshotOf([out, node("n2")]), ["n2"]);
  expect(await page.locator("article code").allInnerTexts()).toEqual(["NodeUnfinished"]);
});

test("text from the cluster stays text, in the page and in the terminal", async () => {
  const odd = `"><b id="mark">&amp;</b>`;
  const { page, stdout } = await reportOn(
    snapshotOf([node(odd, { zone: odd, version: odd }), app(`${odd}\u001b[2J`, [odd], { kind: "bare" })]),
  );
  expect(await page.locator("#mark").count()).toBe(0);
  expect(await page.locator("#waves thead th").nth(1).innerText()).toBe(odd);
  expect(await page.locator(".node").getAttribute("title")).toBe(`1 pod, kubelet ${odd}`);
  expect(await page.locator("article h3").innerText()).toContain(`${odd}\\u001b[2J-0 on ${odd}`);
  expect(stdout).toContain("\\u001b[2J");
  expect(stdout).not.toContain("\u001b");
});

test.each([12, 500])(
  "at %i nodes, the ticket names all that restarts or is lost, in plain sight",
  async (amount) => {
    const fleet = nodes(amount, { cpu: 8 });
    const names = fleet.map(({ metadata }) => metadata.name);
    const scratch = { volumes: [{ name: "scratch", emptyDir: {} }] };
    const { page } = await reportOn(
      snapshotOf([
        fleet,
        app("cache", names, { spec: scratch }),
        app("checkout", ["n2"], { budget: { minAvailable: 1 } }),
        app("backup", ["n3"], { kind: "Job" }),
        app("debug", ["n4"], { kind: "bare" }),
      ]),
      [
        "--max-unavailable",
        "25%",
        "--delete-emptydir-data",
        "--force",
        "--surge",
        "--target-version",
        "v1.34.3",
      ],
    );
    const textOf = (selector: string) => page.locator(selector).innerText();

    expect(await page.locator(".node").count()).toBe(amount);
    expect(await textOf("dl")).toMatch(/Kubelets now\s+v1.33.4\s+Target version\s+v1.34.3/);
    expect(await textOf("dl")).toMatch(new RegExp(`Data given up\\s+${amount + 1} pods`));
    const losses = await textOf("#losses");
    expect(losses.match(/shop\/cache-\d+\s+Deployment shop\/cache\s+n\d+\s.*scratch/g)).toHaveLength(amount);
    expect(losses).toContain("shop/debug-0");
    expect(await textOf("#jobs")).toMatch(/shop\/backup\s+n3\s+the drain waits for it/);
    expect(await textOf("#restarts")).toMatch(/shop\/checkout\s+1 of 1\s+a successor starts first/);
    expect(await textOf("#restarts")).toContain(`${amount} of ${amount}`);
    expect(await textOf("dl")).toMatch(/Forecast\s+\d/);
    expect(await page.locator("#waves .why").first().innerText()).toContain("canary");
    expect(await page.locator("details, script").count()).toBe(0);
    expect(await widthOnPaper(page)).toBeLessThanOrEqual(1);
  },
  60_000,
);
