// npm run picture: takes docs/plan-report.png from the built CLI's report.
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, temporaryFile, temporaryFolder } from "../test/support/process.ts";
import { runCli } from "../test/support/runners.ts";
import { openBrowser } from "../test/unit/report/browser.ts";
import { example, exampleFlags } from "../test/unit/report/example.ts";

const report = join(temporaryFolder(), "plan.html");
const snapshot = temporaryFile("snapshot.json", example);
const { stdout, stderr } = await runCli(
  ["plan", "--snapshot", basename(snapshot), ...exampleFlags, "--report", report],
  { cwd: dirname(snapshot) },
);
console.log(stdout + stderr);

const browser = await openBrowser();
const page = await browser.newPage({ viewport: { width: 1100, height: 600 }, deviceScaleFactor: 1.5 });
await page.goto(pathToFileURL(report).href);
await page.screenshot({ path: join(ROOT, "docs/plan-report.png"), fullPage: true });
await browser.close();
