import { expect, test } from "vitest";
import { matchHosts, type Host } from "../../../src/core/roll/hosts.ts";

const node = (name: string, hostname: string, address: string): any => ({
  metadata: { name, labels: { "kubernetes.io/hostname": hostname } },
  status: { addresses: [{ address }, { address: "127.0.0.1" }] },
});
const nodes = [node("a.example", "alpha", "192.0.2.1"), node("b.example", "a.example", "192.0.2.2")];
const match = (...hosts: Host[]) =>
  [...matchHosts(hosts, nodes, undefined).matched.values()].map(({ metadata }) => metadata.name);

test.each<[Host, string]>([
  [{ name: "A.Example" }, "a.example"],
  [{ name: "x", node: " b.example " }, "b.example"],
  [{ name: "ALPHA", address: "127.0.0.1" }, "a.example"],
  [{ name: "second", address: "192.0.2.2" }, "b.example"],
  [{ name: "alpha", address: "192.0.2.1", node: "b.example" }, "b.example"],
])("the host %j is %s", (host, name) => expect(match(host)).toEqual([name]));

test.each<[Host[], string]>([
  [[{ name: "alpha", address: "192.0.2.2" }], "its address that of b.example"],
  [[{ name: "other", address: "127.0.0.1" }], "is ambiguous"],
  [[{ name: "alpha" }, { name: "192.0.2.1" }], "all mean the node a.example"],
  [[{ name: "b.exampel" }], "did you mean b.example?"],
  [[{ name: "alpha", node: "nonesuch" }], '"nonesuch" not found'],
])("the hosts %j are refused", (hosts, words) => expect(() => match(...hosts)).toThrow(words));
