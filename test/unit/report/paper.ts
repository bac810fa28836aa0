import type { Page } from "playwright-core";

/** An A4 sheet less its margins, in CSS pixels. */
const SHEET = 688;

/** The share of a sheet's width that the page needs under its print styles. Paper cannot scroll. */
export async function widthOnPaper(page: Page): Promise<number> {
  await page.setViewportSize({ width: SHEET, height: 1000 });
  return page.evaluate(`(() => {
    const { media } = [...document.styleSheets[0].cssRules].find((rule) => rule.conditionText === "print");
    media.mediaText = "all";
    const share = document.documentElement.scrollWidth / ${SHEET};
    media.mediaText = "print";
    return share;
  })()`);
}
