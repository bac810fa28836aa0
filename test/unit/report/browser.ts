import { dirname, join } from "node:path";
import { chromium, firefox, type Browser } from "playwright-core";
import { ownChromium, toolFolder } from "../../sandbox/programs.ts";

/** The machine's own Chromium, or else Firefox from the cache. Headless. */
export async function openBrowser(): Promise<Browser> {
  const executablePath = ownChromium();
  if (executablePath) return chromium.launch({ executablePath });
  const prefix = dirname(await toolFolder("firefox"));
  return firefox.launch({
    // A stock Firefox, driven over WebDriver BiDi, and not Playwright's patched one.
    // playwright-core 1.66 sends a command that this Firefox lacks, so package.json holds it at 1.62.
    channel: "moz-firefox",
    executablePath: join(prefix, "bin/firefox"),
    env: { ...process.env, LD_LIBRARY_PATH: join(prefix, "lib"), FONTCONFIG_PATH: join(prefix, "etc/fonts") },
  });
}
