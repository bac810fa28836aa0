import { etcdRisks, questionsFor } from "../../../src/core/gates/etcd-service.ts";
import { etcdService } from "../../support/etcd-service.ts";
import { expect, test } from "../../support/index.ts";

test("a host asks the members of an etcd service, with its API server's settings", async ({ cluster }) => {
  const names = await cluster.nodes(3, { controlPlane: true });
  const etcd = await etcdService(cluster, names);
  const nodes: any[] = await cluster.list("Node");
  const question = questionsFor(
    nodes,
    (await cluster.list("Pod", { namespace: "kube-system" })) as any,
  ).node1!;
  await etcd.stop(2);
  const questions = [
    question,
    { ...question, servers: question.servers.slice(0, 1) },
    { ...question, key: "/absent" },
  ];
  const tasks = [
    { "slipway.k8s.ask_etcd": { question: "{{ item }}", wait: 0 }, loop: questions, register: "asked" },
    { debug: { msg: "ANSWER {{ asked.results | map(attribute='etcd') | list | to_json | b64encode }}" } },
  ];

  const { output } = await cluster.runPlaybook({
    playbook: [{ hosts: "node1", gather_facts: false, tasks }],
    check: true,
  });

  const [all, one, keyless] = JSON.parse(atob(/ANSWER ([\w+/=]+)/.exec(output)?.[1] ?? expect.fail(output)));
  for (const answer of [all, one]) {
    expect(etcdRisks(answer, "node1", nodes)).toMatchObject([
      {
        severity: "error",
        message: expect.stringMatching(/would have 1 without node1.*node3 \(curl.*connect/),
      },
    ]);
    expect(etcdRisks(answer, "node3", nodes)).toEqual([]);
  }
  expect(etcdRisks(keyless, "node3", nodes)[0]?.message).toMatch(/no member.*absent/);
});
