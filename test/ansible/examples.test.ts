import { dump, load } from "js-yaml";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, ROOT, runAnsible, temporaryFolder, test, type Manifest } from "../support/index.ts";
import { practiceOn } from "../support/practice.ts";
import { statesOf, upgradeIn } from "../support/roll.ts";
import { begun } from "../support/run.ts";

const pages = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith(".md"),
);
const blocks = pages.flatMap((page) =>
  [...readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w*)\n([^]*?)^```/gm)].map(
    ([, language, text]) => ({ page, language: language!, text: text! }),
  ),
);

/** A YAML block that begins with "# NAME" is a file that other examples use. */
const fileNameOf = (text: string) => /^# (\S+\.yml)\n/.exec(text)?.[1];

/** Lines of npm's are what the package tests and CI run, and the js block is in the package tests. */
function scriptOf(text: string) {
  // Even under --check, a recipe's preflight would ask this machine's own package manager and services.
  if (text.includes("recipes/")) throw new Error(`show a recipe's command in a text block:\n${text}`);
  return text.replace(/^npm .*$/gm, "");
}

const needsUnfinishedRoll = (text: string) => /^slipway (pause|resume|skip)/m.test(text);

test("the docs have no kind of example that goes untested, and name only npm scripts that exist", () => {
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const named = blocks.flatMap(({ text }) => [...text.matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name));

  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named));
  expect(blocks.filter(({ language }) => !["sh", "yaml", "text"].includes(language))).toMatchObject([
    { page: "docs/install.md", language: "js" },
  ]);
});

test("every example in the README, the manual and the reference runs", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const nodes = await cluster.nodes(2, old);
  await Promise.all([cluster.deployment({ replicas: 3 }), cluster.pv({ labels: { storage: "nfs" } })]);

  const home = temporaryFolder();
  const { programs, inventory } = practiceOn(cluster);
  symlinkSync(join(ROOT, "rbac"), join(home, "rbac"));
  mkdirSync(join(home, ".kube"));
  for (const name of ["config", "production"]) copyFileSync(cluster.kubeconfig, join(home, ".kube", name));
  writeFileSync(join(home, "inventory"), dump(inventory));
  for (const { text } of blocks) if (fileNameOf(text)) writeFileSync(join(home, fileNameOf(text)!), text);

  async function succeeds(page: string, script: string) {
    const { status, stdout, stderr } = await runAnsible("sh", ["-exc", script], {
      cwd: home,
      env: { HOME: home },
      path: [programs],
    });
    expect(status, `${page}:\n${stdout}${stderr}`).toBe(0);
    await Promise.all(nodes.map((node) => cluster.uncordon(node)));
  }

  for (const { page, language, text } of blocks) {
    if (language === "sh") {
      const run = needsUnfinishedRoll(text) && (await begun(cluster));
      if (run) await cluster.remove(["Lease", "slipway-roll", "kube-system"]);
      await succeeds(page, scriptOf(text));
      if (run) await succeeds(page, "slipway abort");
    }
    if (language !== "yaml" || fileNameOf(text)) continue;
    const items = load(text) as Manifest[];
    const plays = items[0]!.hosts ? items : [{ hosts: "localhost", gather_facts: false, tasks: items }];
    writeFileSync(join(home, "example.yml"), dump(plays));
    await succeeds(page, "ansible-playbook -i inventory example.yml");
  }

  expect(await statesOf(cluster)).toEqual([target, target]);
  await cluster.kubectl(["delete", "--filename", join(ROOT, "rbac/roll.yaml")]);
  await cluster.kubectl([
    "delete",
    "--namespace",
    "kube-system",
    "clusterrolebinding/slipway-roll",
    "rolebinding/slipway-roll",
  ]);
});
