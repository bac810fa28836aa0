import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { InputError, Unreadable } from "../../../src/core/errors.ts";
import { openConnection } from "../../support/connection.ts";
import { runCli } from "../../support/runners.ts";
import { authority, serve } from "./server.ts";

describe.concurrent("a GET of a user's URL", () => {
  test("keeps its path, parameters and login, and gives any status without a retry", async () => {
    const seen: unknown[] = [];
    using server = await serve("https", ({ url, headers }, response) => {
      seen.push([url, headers.authorization]);
      response.writeHead(503).end("busy");
    });
    using client = openConnection({});
    const url = `${server.url.replace("//", "//me:s3cret@")}/prom/?key=long-s3cret`;

    const reply = await client.web.get(url, { path: "/query", query: { q: "a&b" }, caCert: authority.cert });

    expect(reply).toEqual({ status: 503, text: "busy" });
    expect(seen).toEqual([["/prom/query?key=long-s3cret&q=a%26b", `Basic ${btoa("me:s3cret")}`]]);
    expect(client.secrets()).toEqual(expect.arrayContaining(["s3cret", "long-s3cret"]));
    await expect(client.web.get(url)).rejects.toThrow("not trusted");
  });

  test.for<[string, (response: any) => unknown, string]>([
    ["never ends", (response) => response.write("a"), "no reply within 1 s"],
    ["is too long", (response) => response.write("a".repeat(2000)), "the reply is longer than 1000 bytes"],
    [
      "unpacks to too much",
      (response) => response.setHeader("content-encoding", "gzip").end(gzipSync("a".repeat(2000))),
      "the reply is longer than 1000 bytes",
    ],
  ])("is unreadable where the reply %s", async ([name, answer, cause]) => {
    using server = await serve("http", (_, response) => answer(response));
    using client = openConnection({});
    const limits = { seconds: name === "never ends" ? 1 : 30, mostBytes: 1000 };
    const error = await client.web.get(`${server.url}/s3cret?a=s3cret`, limits).catch((error) => error);
    expect(error).toBeInstanceOf(Unreadable);
    expect(error.message).toBe(`cannot read ${server.url}: ${cause}`);
  });

  test("refuses what is not a URL, without quoting it", async () => {
    using client = openConnection({});
    await expect(client.web.get("me:s3cret@host")).rejects.toEqual(
      new InputError("the url must look like http://host:port or https://host:port"),
    );
  });
});

describe.concurrent("the CLI", () => {
  const EMPTY = '{"metadata":{},"items":[]}';

  test.for([["-v", "6"], ["-v=9"], ["--v=6"], ["-v5"]])(
    "prints a line for each request from level 6: %j",
    async (flag) => {
      let requests = 0;
      using server = await serve("http", (_, response) => response.end((requests++, EMPTY)));
      const { stdout, stderr } = await runCli([
        "snapshot",
        "--server",
        server.url,
        "--token",
        "s3cret",
        "-o",
        "json",
        ...flag,
      ]);
      const lines = stderr.match(/^GET http:\/\/127.0.0.1:\d+\/\S+ 200 in \d+ ms$/gm) ?? [];
      expect(JSON.parse(stdout).kind).toBe("List");
      expect(requests).toBeGreaterThan(0);
      expect(lines).toHaveLength(flag[0] === "-v5" ? 0 : requests);
      expect(stderr).not.toContain("s3cret");
    },
  );

  test("gives up a reply that trickles past --request-timeout, and asks again", async () => {
    let requests = 0;
    using server = await serve("http", (_, response) => {
      if (requests++ > 0) return response.end(EMPTY);
      const timer = setInterval(() => response.write(" "), 50);
      response.on("close", () => clearInterval(timer));
    });
    const { status, stderr } = await runCli([
      "recycle-check",
      "--server",
      server.url,
      "--request-timeout",
      "1s",
      "-v6",
    ]);
    expect(stderr).toContain("failed (no reply within 1 s)");
    expect(status).toBe(0);
  });
});
