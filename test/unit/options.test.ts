import { describe, expect, test } from "vitest";
import { command as drain } from "../../src/options/commands/drain.ts";
import { roleCommand as roll } from "../../src/options/role/protocol.ts";
import { parseArguments } from "../../src/options/parse.ts";

const parse = (args: object, env = {}) => parseArguments(drain, { name: "n", ...args }, env);

describe("values are read as Ansible writes them", () => {
  test.each([
    [{ surge: "yes" }, { surge: true }],
    [{ surge: "Off" }, { surge: false }],
    [{ surge: null }, { surge: false }],
    [{ name: 101 }, { name: "101" }],
    [{ timeout: "3.0" }, { timeout: 3 }],
    [{ timeout: "1h30m" }, { timeout: 5400 }],
    [{ timeout: "500ms" }, { timeout: 0.5 }],
    [{ timeout: 0 }, { timeout: 0 }],
    [{ label_selectors: "a in (b,c),d" }, { pod_selectors: ["a in (b,c)", "d"] }],
    [{ accept: "['LocalData', 'Downtime']" }, { accept: ["LocalData", "Downtime"] }],
    [{ delete_options: "{'force': True}" }, { delete_options: { force: true } }],
    [{ delete_options: "force=yes, wait_timeout=5" }, { delete_options: { force: true, wait_timeout: 5 } }],
  ])("%j", (given, read) => expect(parse(given)).toMatchObject(read));

  test("a null grace period is absent, not a kill", () => {
    expect(parse({ delete_options: { terminate_grace_period: null } }).delete_options).toEqual({});
  });

  test("a variable stands in for an option, and loses to it", () => {
    const env = { K8S_AUTH_CONTEXT: "a", K8S_AUTH_VERIFY_SSL: "no" };
    expect(parse({ context: "b" }, env)).toMatchObject({ context: "b", validate_certs: false });
  });

  test("the roll ignores DaemonSets unless told not to", () => {
    const ignores = (args: object) =>
      parseArguments(roll, { step: "advance", drain: args }, {}).drain.delete_options.ignore_daemonsets;
    expect(
      [{}, { delete_options: { force: true } }, { delete_options: { ignore_daemonsets: false } }].map(
        ignores,
      ),
    ).toEqual([true, true, false]);
  });
});

describe("bad input is refused by its cause", () => {
  test.each([
    [{ timeot: 5 }, "unknown option timeot; did you mean timeout?"],
    [{ force: true }, "unknown option force; did you mean delete_options.force?"],
    [{ delete_options: { ignore_daemonset: true } }, "did you mean ignore_daemonsets?"],
    [{ surge: "maybe" }, 'surge must be true or false, not "maybe"'],
    [{ timeout: "5 minutes" }, "timeout must be a duration"],
    [{ timeout: -1 }, "timeout must be a duration"],
    [
      { delete_options: { terminate_grace_period: "1.5" } },
      "delete_options.terminate_grace_period must be a whole number",
    ],
    [{ state: "drian" }, "did you mean drain?"],
    [{ accept: ["LocalDate"] }, "did you mean LocalData?"],
    [{ name: "" }, "one of name, nodes, selector is required"],
    [{ selector: "a=b" }, "name and selector cannot be used together"],
    [{ pod_selectors: ["a=b"], label_selectors: ["c=d"] }, "are the same option"],
    [{ pod_selectors: ["app: web"] }, '"app: web" is not a label selector'],
    [{ constructor: 1 }, "unknown option constructor"],
  ])("%j", (given, words) => expect(() => parse(given)).toThrow(words));

  test("an unquoted version is refused, as 1.30 has become 1.3", () => {
    expect(() => parseArguments(roll, { step: "advance", target_version: 1.3 }, {})).toThrow(
      "in YAML, in quotes",
    );
  });

  test("a secret of the wrong type is not quoted", () => {
    expect(() => parse({ api_key: 12.5 })).toThrow(/^api_key must be a string$/);
  });
});
