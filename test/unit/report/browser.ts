import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Browser } from "playwright-core";

/** The machine's own Chromium, headless. */
export function openBrowser(): Promise<Browser> {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find((path) => existsSync(path));
  if (!executablePath) throw new Error("Chromium is not on the PATH. On Debian: apt-get install chromium");
  return chromium.launch({ executablePath });
}
