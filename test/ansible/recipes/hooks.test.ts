import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Manifest } from "../../sandbox/api.ts";
import { freePorts } from "../../sandbox/processes.ts";
import { ROOT } from "../../support/process.ts";
import { runPlaybook } from "../../support/runners.ts";
import { NO_ALERTMANAGER, startAlertmanager } from "./support/alertmanager.ts";
import { receiver } from "./support/receiver.ts";

const SECRET = "s3cr3t-t0ken";

/** Runs a hook on each host, as loudly as Ansible can. */
async function runHook(name: string, hosts: Record<string, Manifest>, vars: Manifest = {}) {
  const tasks = [{ include_tasks: join(ROOT, "roles/node_upgrade/tasks/hooks", `${name}.yml`) }];
  const play = {
    hosts: "nodes",
    gather_facts: false,
    vars: { slipway_node: { name: "{{ inventory_hostname }}" } },
    tasks,
  };
  const { output, recap } = await runPlaybook({ playbook: [play], hosts, vars, args: ["-vvvv"] });
  expect(output).not.toContain(SECRET);
  return { output, failed: Object.keys(hosts).filter((host) => recap[host]?.failed !== 0) };
}

test.skipIf(NO_ALERTMANAGER)(
  "real Alertmanager silences one node's alerts, and a later run finds the silence",
  async () => {
    const alertmanager = await startAlertmanager();
    onTestFinished(alertmanager.stop);
    const alerts = {
      ByName: { node: "n1.lan", cluster: "prod" },
      ByAddress: { instance: "127.0.0.1:9100", cluster: "prod" },
      LongerAddress: { instance: "127.0.0.11:9100", cluster: "prod" },
      NotADot: { node: "n1-lan", cluster: "prod" },
      OtherCluster: { node: "n1.lan", cluster: "test" },
    };
    await alertmanager.post(
      "alerts",
      Object.entries(alerts).map(([alertname, labels]) => ({ labels: { alertname, ...labels } })),
    );
    const hosts = { "n1.lan": { ansible_host: "127.0.0.1" } };
    const run = async (hook: string, cluster: string, more = {}) => {
      const { failed, output } = await runHook(hook, hosts, {
        slipway_alertmanager_url: `${alertmanager.url}/`,
        slipway_alertmanager_headers: { Authorization: `Bearer ${SECRET}` },
        slipway_silence_matchers: { cluster },
        ...more,
      });
      expect(failed, output).toEqual([]);
    };
    const ids = async () => (await alertmanager.silences()).map(({ id }) => id).sort();

    await run("silence", "prod", { slipway_silence_duration: "600" });
    expect(await alertmanager.silenced()).toEqual(["ByAddress", "ByName"]);
    const first = await ids();
    expect(first).toHaveLength(2);

    await run("silence", "prod");
    expect(await ids()).toEqual(first);
    for (const { endsAt } of await alertmanager.active())
      expect((Date.parse(endsAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);

    await run("silence", "test", { slipway_silence_labels: "node" });
    await run("lift_silence", "prod");
    expect(await alertmanager.silenced()).toEqual(["OtherCluster"]);
    await run("lift_silence", "prod");
    expect(await alertmanager.active()).toHaveLength(1);
  },
);

test("a silence that cannot be set fails with its cause, and without the secrets", async () => {
  const { url } = await receiver();
  const { failed, output } = await runHook("silence", {
    down: { slipway_alertmanager_url: `http://me:${SECRET}@127.0.0.1:${(await freePorts(1))[0]}` },
    other: { slipway_alertmanager_url: `${url}/200/${SECRET}` },
    refused: { slipway_alertmanager_url: `${url}/401/${SECRET}` },
    unset: {},
  });

  expect(failed).toEqual(["down", "other", "refused", "unset"]);
  expect(output).toContain("Alertmanager was not reached: Connection refused");
  expect(output).toContain("but not as Alertmanager does");
  expect(output).toContain("Alertmanager answered with status 401");
  expect(output).toContain("need slipway_alertmanager_url");
});

test("the webhook tells what happened as text, and a lost message stops nothing", async () => {
  const { url, received } = await receiver();
  const outcome = { roll: "r1", name: "january", state: "running" };
  const host = (hook: string, more: Manifest = {}, status = 200) => ({
    slipway_outcome: { ...outcome, hook, ...more },
    slipway_webhook_url: `${url}/${status}/${SECRET}`,
  });

  const { failed, output } = await runHook(
    "webhook",
    {
      n1: host("on_failure", { state: "failed", task: "Reboot", error: '<!channel> "no"\n' }),
      n2: host("on_finish", { state: "finished", name: "", msg: "2 nodes are upgraded" }),
      n3: {
        ...host("after_uncordon", {}, 500),
        slipway_webhook_body: { content: "{{ slipway_node.name }}" },
      },
      n4: { ...host("before_drain"), slipway_webhook_url: `http://127.0.0.1:1/a b/${SECRET}` },
    },
    { slipway_webhook_headers: { Authorization: `Bearer ${SECRET}` } },
  );

  expect(failed, output).toEqual([]);
  expect(output).toContain("The webhook answered with status 500");
  expect(output).toContain("The webhook was not reached");
  expect(received.map(({ authorization }) => authorization)).toEqual(Array(3).fill(`Bearer ${SECRET}`));
  expect(received.map(({ body }) => body)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        node: "n1",
        state: "failed",
        error: '<!channel> "no"\n',
        text: `Roll january: n1 failed at 'Reboot': &lt;!channel&gt; "no"\n`,
      }),
      expect.objectContaining({ node: "", text: "Roll r1: finished: 2 nodes are upgraded" }),
      { content: "n3" },
    ]),
  );
});
