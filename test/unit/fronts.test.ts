import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { subcommands } from "../../src/cli/commands.ts";
import { flagsOf } from "../../src/cli/flags.ts";
import { displayOn } from "../../src/cli/progress.ts";
import { readCommandLine } from "../../src/cli/command-line.ts";
import { finding, summarize } from "../../src/core/findings/finding.ts";
import { redact, resultOf, toJson } from "../../src/run/result.ts";

const home = mkdtempSync(join(tmpdir(), "slipway-"));
const start = (file: string, args: string[], input?: string) =>
  spawnSync(file, args, { input, encoding: "utf8", env: { PATH: process.env.PATH, HOME: home } });
const cli = (...args: string[]) => start("dist/slipway.cjs", args);

describe("a command line", () => {
  const read = async (line: string) => (await readCommandLine(["drain", ...line.split(" ")]))!;

  test.each([
    ["--force node/n1", { name: "n1", delete_options: { force: true } }],
    ["n1 --force=yes", { delete_options: { force: true } }],
    ["n1 --no-force --delete-local-data", { delete_options: { force: false, delete_emptydir_data: true } }],
    ["n1 --grace-period -1", { delete_options: { terminate_grace_period: "-1" } }],
    ["007 1e3", { nodes: "007,1e3" }],
    ["help", { name: "help" }],
    ["n1 -- n2", { nodes: "n1,n2" }],
    ["n1 --no-proxy a,b --kubeconfig -", { no_proxy: "a,b", kubeconfig: "-" }],
    ["n1 --timeout 1 --timeout=010", { timeout: "010" }],
    ["-l a=b --force False", { selector: "a=b", delete_options: { force: false } }],
    ["-lpool=a", { selector: "pool=a" }],
    ["n1 --evict-order a=b,c=d --evict-order e", { evict_order: ["a=b,c=d", "e"] }],
    ["n1 --as me --as-group a --as-group b", { impersonate_user: "me", impersonate_groups: "a,b" }],
    ["n1 --insecure-skip-tls-verify", { validate_certs: false }],
  ])("%s", async (line, args) => expect((await read(line)).args).toMatchObject(args));

  test.each([
    ["--dry-run n1", true],
    ["n1 --dry-run=server", true],
    ["n1 --dry-run client", true],
    ["n1 --check", true],
    ["n1 --dry-run=none", false],
  ])("%s is check mode: %s", async (line, checkMode) =>
    expect(await read(line)).toMatchObject({ checkMode, args: { name: "n1" } }),
  );
});

test("no flag is a switch in one command and takes a value in another", () => {
  const flags = Object.values(subcommands).flatMap(flagsOf);
  const namesOf = (isSwitch: boolean) =>
    flags.flatMap(({ names, option }) => ((option.type === "boolean") === isSwitch ? names : []));
  expect(namesOf(true).filter((name) => namesOf(false).includes(name))).toEqual([]);
});

describe("the CLI refuses bad input with status 2", () => {
  test.each([
    ["dran n1", "did you mean drain?"],
    ["drain", "one of NODE, --selector is required"],
    ["drain n1 --ignore-daemonset", "did you mean --ignore-daemonsets?"],
    ["drain n1 --grace-period soon", "--grace-period must be a whole number"],
    ["drain n1 --dry-run=sever", "--dry-run must be"],
    ["drain n1 --kubeconfig", "--kubeconfig needs a value"],
    ["drain n1 -l --force", "slipway: -l needs a value"],
    ["drain n1 --kubeconfig /no/such/file", "/no/such/file"],
    ["drain n1 --host https://127.0.0.1:1 --connect-timeout 0", "cannot reach the API server"],
    ["drain n1 -oyaml", '--output cannot be "yaml": give one of "text", "json"'],
    ["plan --version 1.34", "unknown flag --version"],
    ["status --force", "unknown flag --force"],
    ["--quiet", "no command was given"],
    ["cordon ,", "the list of nodes is empty"],
    ["status now", 'unexpected argument "now"'],
    ["-n report wait-for-workloads --fresh-heartbeat", "fresh_heartbeat needs node"],
    ["--context drain --dry-run drain", "one of NODE, --selector is required"],
  ])("%s", (line, words) => {
    expect(cli(...line.split(" "))).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(words),
    });
  });

  test("also as JSON", () => {
    expect(JSON.parse(cli("drain", "--nope", "-o", "json").stdout)).toMatchObject({
      failed: true,
      changed: false,
    });
  });
});

test.each(Object.keys(subcommands))("help for %s has examples", (name) => {
  expect(cli(name, "--help")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(new RegExp(`Examples:\\s+slipway ${name}`)),
  });
});

test("completion offers commands and flags", () => {
  expect(cli("completion").stdout).toContain("--get-yargs-completions");
  expect(cli("--get-yargs-completions", "slipway", "dr").stdout).toContain("drain");
  expect(cli("--get-yargs-completions", "slipway", "drain", "--ign").stdout).toContain("--ignore-daemonsets");
});

test("completion is for the shell that is named", () => {
  expect(cli("completion", "zsh").stdout).toContain("#compdef slipway");
  expect(cli("completion", "bash").stdout).toContain("complete -o");
  expect(cli("completion", "fish")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("bash or zsh"),
  });
  expect(cli("completion", "--help").stdout).toContain("slipway completion [SHELL]");
});

test("causes past the fifth of a code are counted, with their objects", () => {
  const findings = Array.from({ length: 7 }, (_, id) =>
    finding("error", "Forbidden", { kind: "Lease", name: "lock" }, `cause ${id}`, ""),
  );
  expect(summarize(findings).at(-1)).toBe("Forbidden: and 2 more causes, at Lease lock");
});

describe("a module prints one JSON object, whatever it is given", () => {
  const modules = readdirSync("modules").filter((file) => file.endsWith(".cjs"));

  test.each(modules)("%s", (module) => {
    const { status, stdout, stderr } = start(`modules/${module}`, [], '{"nope": 1}');
    expect([status, stderr, JSON.parse(stdout)]).toMatchObject([
      2,
      "",
      { failed: true, msg: expect.stringContaining("nope") },
    ]);
  });

  test.each([
    ["", "is empty"],
    ["[1]", "one JSON object"],
    ['{"api_key": hunter2hunter2}', "not valid JSON"],
    ['{"name": "n", "_ansible_check_mode": "perhaps"}', "_ansible_check_mode must be true or false"],
  ])("%j", (text, words) => {
    writeFileSync(join(home, "args"), text);
    const { stdout } = start("modules/drain.cjs", [join(home, "args")]);
    expect(JSON.parse(stdout).msg).toContain(words);
    expect(stdout).not.toContain("hunter2");
  });
});

describe("a result", () => {
  const object = { kind: "Pod", namespace: "a", name: "b" };
  const error = { code: "LocalData", severity: "error", object, message: "m\u001b[2J", remedy: "r" } as const;
  const outcome = { msg: "done", findings: [error] };

  test("fails on an error, unless that is accepted or fail_on is never", () => {
    const failures = [{}, { accept: ["LocalData"] }, { fail_on: "never" }].map(
      (leniency) => resultOf(outcome, false, leniency).failed,
    );
    expect(failures).toEqual([true, false, false]);
  });

  test("keeps the cluster's text from driving a terminal", () => {
    expect(resultOf(outcome, false, { accept: ["LocalData"] }).warnings).toEqual([
      "LocalData: Pod a/b: m\\u001b[2J. Remedy: r",
    ]);
    expect(toJson("\u009b2J")).toBe('"\\u009b2J"');
  });

  test("has its secrets taken out", () => {
    expect(redact({ deep: ['sent se"cret-token'] }, ['se"cret-token'])).toEqual({ deep: ["sent ********"] });
  });
});

describe("progress", () => {
  const progress = {
    headline: "draining n1: 2 pods left",
    waiting: ["a/x", "a/y"].map((name) => ({ name, reason: "terminating" })),
  };
  function shown(isTTY: boolean) {
    let text = "";
    const display = displayOn(
      { isTTY, columns: 80, rows: 24, write: (chunk) => Boolean((text += chunk)) },
      "xterm",
    );
    display.show(progress);
    display.end();
    return text;
  }

  test("is plain lines in a pipe", () =>
    expect(shown(false)).toBe("draining n1: 2 pods left\n  a/x, a/y: terminating\n"));

  test("is a block that is wiped on a terminal", () => {
    expect(shown(true)).toBe(
      "draining n1: 2 pods left (0 s)\n  a/x: terminating\n  a/y: terminating\n\x1b[3F\x1b[J",
    );
  });
});
