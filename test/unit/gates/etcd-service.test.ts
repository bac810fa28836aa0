import { expect, test } from "vitest";
import { etcdRisks, questionsFor } from "../../../src/core/gates/etcd-service.ts";

const nodes: any[] = [1, 2, 3, 4].map((n) => ({
  metadata: { name: `n${n}`, labels: n < 4 ? { "node-role.kubernetes.io/control-plane": "" } : {} },
  status: { addresses: [{ address: `10.0.0.${n}` }, { address: `fd00::${n}` }] },
}));
const pod = (component: string, nodeName: string, ...command: string[]): any => ({
  metadata: { namespace: "kube-system", labels: { component, tier: "control-plane" } },
  spec: { nodeName, containers: [{ command }] },
});

test("each control-plane host gets its own API server's settings, or else another's", () => {
  const api = (node: string) =>
    pod("kube-apiserver", node, "--etcd-servers=https://a:1,https://b:1", "--etcd-keyfile", `/${node}.key`);
  const questions = questionsFor(nodes, [api("n1"), api("n2")]);

  expect(questions.n2).toEqual({ servers: ["https://a:1", "https://b:1"], key: "/n2.key" });
  expect(Object.values(questions).map(({ key }) => key)).toEqual(["/n1.key", "/n2.key", "/n1.key"]);
  expect(questionsFor(nodes, [api("n1"), pod("etcd", "n1")])).toEqual({});
  expect(questionsFor(nodes, [pod("kube-apiserver", "n1", "--etcd-servers=unix://kine.sock")])).toEqual({});
});

// One word a member. The hosts' addresses start with `net`, and n1 is to go.
test.for([
  ["10.0.0.", "ok ok ok", ""],
  ["10.0.0.", "ok ok down", "error"],
  ["10.0.0.", "down ok ok", ""],
  ["[fd00::", "down ok ok", ""],
  ["10.0.0.", "ok ok learner", "error"],
  ["10.0.0.", "ok ok ok down", "error"],
  ["10.0.0.", "ok ok ok ok down", ""],
  ["10.0.0.", "ok", "warning"],
  ["10.0.0.", "down", "error"],
  ["10.0.0.", "down down down", "error"],
  ["10.9.9.", "ok ok ok", ""],
  ["10.9.9.", "down ok ok", "error"],
])("members at %sN that are %s give: %s", ([net, words, expected]) => {
  const answer = words!.split(" ").map((word, index) => ({
    name: `etcd${index + 1}`,
    urls: [`https://${net}${index + 1}${net!.startsWith("[") ? "]" : ""}:2379`],
    votes: word !== "learner",
    trouble: word === "down" ? "refused" : "",
  }));
  expect(
    etcdRisks(answer, "n1", nodes)
      .map(({ severity }) => severity)
      .join(),
  ).toBe(expected);
});
