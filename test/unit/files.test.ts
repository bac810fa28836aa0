import fc from "fast-check";
import { tmpdir } from "node:os";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/core/errors.ts";
import { parseDocuments } from "../../src/files/documents.ts";
import { decodeText, readTextFile } from "../../src/files/text.ts";

describe("text", () => {
  const encoders = {
    "UTF-8": (text: string) => Buffer.from(text),
    "UTF-16 LE": (text: string) => Buffer.from(text, "utf16le"),
    "UTF-16 BE": (text: string) => Buffer.from(text, "utf16le").swap16(),
  };

  test.each(Object.entries(encoders))(
    "%s is told by its byte order mark, and UTF-8 needs none",
    (_, encode) => {
      const property = fc.property(fc.string({ unit: "grapheme" }), (rest) => {
        const text = `a: ${rest}`;
        expect(decodeText(Buffer.from(text))).toBe(text);
        expect(decodeText(encode(`\ufeff${text}`))).toBe(text);
      });
      fc.assert(property, { seed: 1 });
    },
  );

  test.runIf(process.platform === "linux")("a file that reports no size is read whole", async () => {
    expect(await readTextFile("/proc/self/mountinfo", "mount table")).toContain(" /proc ");
  });

  test.each([
    ["/no/such/file", "cannot read snapshot /no/such/file: there is no such file"],
    [tmpdir(), `cannot read snapshot ${tmpdir()}: it is a directory`],
    [
      "users:\n- token: s3cret",
      "cannot read snapshot: a path is needed, and this looks like a file's content",
    ],
  ])("%j is refused with its cause", async (path, message) => {
    await expect(readTextFile(path, "snapshot")).rejects.toEqual(new InputError(message));
  });
});

describe("documents", () => {
  test.each([
    ['{"a": 1}', [{ a: 1 }]],
    ["{a: 1}", [{ a: 1 }]],
    ["", []],
    ["---\na: 1\r\n---\n# nothing\n---\nb: 2\n", [{ a: 1 }, { b: 2 }]],
    ["at: 2026-01-02T03:04:05Z", [{ at: "2026-01-02T03:04:05Z" }]],
    ["a: &x {b: 1}\nc: {<<: *x, d: 2}", [{ a: { b: 1 }, c: { b: 1, d: 2 } }]],
  ])("%j", async (text, documents) => {
    expect(await parseDocuments(text, "file")).toEqual(documents);
  });

  test.each([
    "a: 1\ntoken: *s3cret",
    "a: 1\ntoken: !s3cret x",
    "a: 1\ntoken: !s3cret!x y",
    "a: 1\n  token: s3cret",
    "s3cret: 1\ns3cret: 2",
    '{"a": 1,\n"token": "s3cret',
  ])("the error for %j gives the place and quotes nothing", async (text) => {
    const error = await parseDocuments(text, "file").catch((error) => error);
    expect(error.message).toMatch(/^file is not valid YAML or JSON at line 2, column \d+: \w/);
    expect(error.message).not.toContain("s3cret");
  });

  test("alias bombs and loops are refused", async () => {
    const levels = Array.from({ length: 40 }, (_, i) => `l${i + 1}: &l${i + 1} [*l${i}, *l${i}, *l${i}]`);
    await expect(parseDocuments(["l0: &l0 [x]", ...levels].join("\n"), "file")).rejects.toThrow(/aliases/);
    await expect(parseDocuments("a: &a [*a]", "file")).rejects.toThrow(/alias/);
  });
});
