// npm run picture: takes the pictures of the plan's page and of the record's timeline, for the docs.
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { recordPage } from "../src/report/record-page.ts";
import { ROOT, temporaryFile, temporaryFolder } from "../test/support/process.ts";
import { runCli } from "../test/support/runners.ts";
import { exampleRoll, reportOn } from "../test/unit/record/example.ts";
import { openBrowser } from "../test/unit/report/browser.ts";
import { example, exampleFlags } from "../test/unit/report/example.ts";

const plan = join(temporaryFolder(), "plan.html");
const snapshot = temporaryFile("snapshot.json", example);
const { stdout, stderr } = await runCli(
  ["plan", "--snapshot", basename(snapshot), ...exampleFlags, "--report", plan],
  { cwd: dirname(snapshot) },
);
console.log(stdout + stderr);

const browser = await openBrowser();
const width = 1100;
const page = await browser.newPage({ viewport: { width, height: 600 }, deviceScaleFactor: 1.5 });
await page.goto(pathToFileURL(plan).href);
await page.screenshot({ path: join(ROOT, "docs/plan-report.png"), fullPage: true });

await page.goto(pathToFileURL(temporaryFile("record.html", recordPage(reportOn(exampleRoll(12, 3))))).href);
const { y: height } = (await page.locator("#nodes").boundingBox())!;
await page.screenshot({
  path: join(ROOT, "docs/timeline.png"),
  fullPage: true,
  clip: { x: 0, y: 0, width, height },
});
await browser.close();
