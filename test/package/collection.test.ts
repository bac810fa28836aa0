import { load } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { loadCommands, modulesAmong } from "../../scripts/packaging/files.ts";
import {
  describe,
  expect,
  ROOT,
  runAnsible,
  temporaryFolder,
  test,
  type Manifest,
} from "../support/index.ts";

const modules = modulesAmong(await loadCommands());
const names = modules.map(({ name }) => `slipway.k8s.${name}`);

describe.concurrent("the collection", () => {
  test("shows every module in ansible-doc, with its options and examples", async () => {
    const [listing, pages, text] = await Promise.all([
      runAnsible("ansible-doc", ["--json", "--list", "slipway.k8s"]),
      runAnsible("ansible-doc", ["--json", ...names]),
      runAnsible("ansible-doc", names),
    ]);

    expect(JSON.parse(listing.stdout)).toMatchObject(
      Object.fromEntries(modules.map(({ summary }, i) => [names[i], summary])),
    );
    expect(text).toMatchObject({ status: 0, stderr: "" });
    for (const [i, name] of names.entries()) {
      const { doc, examples } = JSON.parse(pages.stdout)[name];
      expect(Object.keys(doc.options)).toEqual(
        expect.arrayContaining([...Object.keys(modules[i]!.options), "kubeconfig"]),
      );
      expect(load(examples)).toContainEqual(expect.objectContaining({ [name]: expect.anything() }));
    }
  });

  test("takes its connection from module_defaults, as the manual shows", async ({ cluster }) => {
    const node = await cluster.node();
    const [, example = ""] =
      /```yaml\n([^]*?)```/.exec(readFileSync(join(ROOT, "docs/connecting.md"), "utf8")) ?? [];
    const yaml = example.replace("~/.kube/production", cluster.kubeconfig).replace("node1", node);

    const { status, output } = await cluster.runPlaybook({
      playbook: load(yaml) as Manifest[],
      env: { KUBECONFIG: undefined },
    });

    expect(status, output).toBe(0);
    expect(await cluster.isCordoned(node)).toBe(true);
  });

  test("fails a task plainly where there is no Node.js", async ({ cluster }) => {
    const task = {
      "slipway.k8s.drain": { name: "node1" },
      environment: { SLIPWAY_NODE: join(temporaryFolder(), "node") },
    };
    const { output } = await cluster.runPlaybook({
      playbook: [{ hosts: "localhost", gather_facts: false, tasks: [task] }],
    });
    expect(output).toMatch(/FAILED.*"msg": "slipway needs Node.js 20 or later/);
  });
});
