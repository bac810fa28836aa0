import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { codes } from "../../../src/core/findings/finding.ts";

const page = readFileSync(new URL("../../../docs/findings.md", import.meta.url), "utf8");
const entries = page.split(/^### /m).slice(1);

test("the page of findings has each code once, and no other", () => {
  expect(entries.map((entry) => entry.split("\n")[0]).sort()).toEqual([...codes].sort());
});

test("each entry gives a cause and a remedy", () => {
  expect(entries.filter((entry) => !/^\w+\n\n\S[^#]+\n\n\*\*Remedy:\*\* \S/.test(entry))).toEqual([]);
});
