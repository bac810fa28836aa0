import { expect, temporaryFile, test, type Manifest } from "../../support/index.ts";
import { createState, OPERATOR_STATES, type OperatorState } from "../../support/operator-states.ts";
import { installKinds } from "../../support/operators/kinds.ts";
import { codesOf } from "../../support/results.ts";

const gates = Object.entries(OPERATOR_STATES);

test("with no operator, the gates cost one request", async ({ cluster }) => {
  const result = await cluster.runModule("health_check", {});

  expect(result).toMatchObject({ changed: false, gates: [], findings: [] });
  expect(await cluster.audit.requests()).toHaveLength(1);
});

test("each built-in gate closes for the unsafe states of its operator, and for no other", async ({
  cluster,
}) => {
  await installKinds(cluster, ...gates.map(([, { kind }]) => kind));
  const check = (args: Manifest = {}) => cluster.runModule("health_check", { timeout: 0.1, ...args });
  expect(await check()).toMatchObject({ gates: [], findings: [] });

  const scenes = gates.flatMap(([, { kind, states }]) =>
    Object.entries<OperatorState>(states).map(([name, state]) => ({ kind, name, ...state })),
  );
  await cluster.node();
  const objects = await Promise.all(scenes.map((one) => createState(cluster, one.kind, one.name, one)));
  const closed = await check();
  expect(closed.failed).toBe(true);
  expect(closed.gates).toMatchObject(gates.map(([name]) => ({ name, open: false })));
  expect(
    Object.fromEntries(
      closed.findings.map(({ object, message }: Manifest) => [`${object.kind} ${object.name}`, message]),
    ),
  ).toEqual(
    Object.fromEntries(
      scenes.flatMap(({ kind, name, closed }) =>
        closed ? [[`${kind} ${name}`, expect.stringContaining(closed)]] : [],
      ),
    ),
  );

  const saved = (await cluster.runCli(["snapshot"])).stdout;
  const planned = await cluster.runModule("upgrade_plan", {
    snapshot: temporaryFile("snapshot.json", saved),
  });
  const ofGates = ({ findings }: Manifest) =>
    findings
      .flatMap(({ code, object }: Manifest) => (code === "GateClosed" ? `${object.kind} ${object.name}` : []))
      .sort();
  expect(ofGates(planned)).toEqual(ofGates(closed));
  expect(saved).not.toContain("postgres://");

  const skipped = await check({ skip_gates: gates.slice(1).map(([name]) => name) });
  expect(skipped.gates).toMatchObject([{ name: "longhorn" }]);

  const { kubeconfig } = await cluster.account([{ apiGroups: [""], resources: ["nodes"], verbs: ["list"] }]);
  const unread = await check({ kubeconfig });
  expect(unread.failed).toBe(true);
  expect(codesOf(unread)).toEqual(gates.map(() => "GateClosed"));
  expect(unread.findings[0].remedy).toMatch(/grant list.*longhorn/);
  expect(await check({ kubeconfig, skip_gates: gates.map(([name]) => name) })).toMatchObject({
    failed: false,
  });

  await Promise.all(objects.filter((_, index) => scenes[index]!.closed).map((one) => cluster.delete(one)));
  const open = await check();
  expect(open.findings).toEqual([]);
  expect(open.gates).toMatchObject(gates.map(([name]) => ({ name, open: true })));
  expect(open.gates[1].reason).toMatch(/AUTH_INSECURE_CLIENT_KEY_TYPE.*NOT_YET_INVENTED/);
});
