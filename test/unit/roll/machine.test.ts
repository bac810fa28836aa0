import { expect, test } from "vitest";
import { nodeRecordOf } from "../../../src/core/roll/node-record.ts";
import { Dice } from "../../soak/dice.ts";
import { World } from "./world.ts";

const RECORD = "slipway.k8s/upgrade";

const marksOn = ({ metadata }) =>
  Object.keys(metadata.annotations).filter((key) => !key.startsWith("slipway.k8s/"));

/** One roll, with whatever an operator, an admin or bad luck may do before each of its steps. */
function rollOnce(seed: number, met: Set<string>): string[] {
  const dice = new Dice(`machine/${seed}`);
  const names = ["a", "b", "c", "d", "e"].slice(0, dice.between(1, 5));
  const world = new World(names, dice.between(1, 2), dice.pick([undefined, "v1.34.0"]));
  const admins = new Set<string>();
  const change = (fields) => void (world.roll?.state === "running" && Object.assign(world.roll, fields));
  const isOpen = () => world.roll?.state === "running";
  const mishaps = {
    kill: () => "killed",
    pause: () => change({ pause: { by: "", at: "" } }),
    resume: () => change({ pause: undefined }),
    skip(name) {
      if (!isOpen() || world.state().nodes.get(name).phase === "done") return;
      change({ skipped: [...(world.roll.skipped ?? []), name] });
      world.giveUp([name]);
    },
    undo: (name) => change({ skipped: world.roll?.skipped?.filter((one) => one !== name) }),
    abort() {
      world.giveUp(names);
      change({ state: "aborted" });
      const marked = [...world.nodes.values()].filter(
        (node) => marksOn(node).length > 0 && nodeRecordOf(node)?.phase !== "upgrading",
      );
      if (marked.length > 0) world.violations.push("abort left marks");
    },
    cordon(name) {
      if (world.nodes.get(name).spec.unschedulable) return;
      admins.add(name);
      world.patch(name, { spec: { unschedulable: true } }, "kubectl");
    },
    uncordon(name) {
      admins.delete(name);
      world.patch(name, { spec: { unschedulable: null } }, "kubectl");
    },
    // Each copy stands in for the other, so only one is lost at a time.
    loseRecord(name) {
      world.restore();
      if (isOpen()) world.patch(name, { metadata: { annotations: { [RECORD]: dice.pick([null, "{"]) } } });
    },
    loseRoll() {
      world.restore();
      if (isOpen() && !world.roll.skipped?.length) world.roll = undefined;
    },
  };
  const meddle = (chance: number) => () => {
    for (const name of admins)
      if (!world.nodes.get(name).spec.unschedulable) world.violations.push(`lifted the cordon of ${name}`);
    const mishap = dice.chance(chance) && dice.pick(Object.keys(mishaps));
    if (mishap) met.add(mishap);
    return mishap && mishaps[mishap](dice.pick(names));
  };
  const judge = (verdict) => {
    met.add(String(verdict));
    for (const [name, node] of verdict === "finished" ? world.nodes : []) {
      if (world.roll.skipped?.includes(name)) continue;
      const isOut = node.spec.unschedulable && !admins.has(name);
      if (!world.patched.has(name) || isOut || marksOn(node).length > 0)
        world.violations.push(`finished without ${name}`);
    }
    return verdict === "finished";
  };

  for (let run = 0; run < 6; run++)
    if (judge(world.run(meddle(0.08), () => dice.chance(0.01)))) return world.violations;
  for (const name of admins) mishaps.uncordon(name);
  mishaps.resume();
  // Where nodes are out beyond the limit, as after an undo, the operator has to raise it.
  Object.assign(world, { limit: names.length });
  if (!judge(world.run(meddle(0), () => false))) world.violations.push("an undisturbed rerun did not finish");
  return world.violations;
}

test("whatever fails, is killed, paused, skipped, aborted or edited, a roll does no harm, lies about nothing, and can be finished", () => {
  const met = new Set<string>();
  const seeds = Array.from({ length: 1000 }, (_, seed) => seed);

  const violations = seeds.flatMap((seed) => rollOnce(seed, met).map((what) => `seed ${seed}: ${what}`));

  expect(violations.slice(0, 10)).toEqual([]);
  expect([...met]).toEqual(
    expect.arrayContaining(["kill", "abort", "loseRoll", "finished", "failed", "paused", "open"]),
  );
});
