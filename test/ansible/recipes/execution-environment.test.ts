import { load } from "js-yaml";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Manifest } from "../../sandbox/api.ts";
import { ROOT, temporaryFolder } from "../../support/process.ts";
import { runAnsible } from "../../support/runners.ts";

// No image is built. ansible-lint checks the file against ansible-builder's schema.
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");
const definition = load(read("execution-environment.yml")) as Manifest;
const steps = definition.additional_build_steps;

test("the image's collection installs from the files that it names, and passes the image's last step", async () => {
  const [build, collections] = [temporaryFolder(), temporaryFolder()];
  for (const { src, dest } of definition.additional_build_files) {
    expect(steps.prepend_galaxy).toContain(`COPY _build/${dest} /build/${dest}`);
    cpSync(join(ROOT, src), join(build, dest), { recursive: true });
  }
  writeFileSync(join(build, "requirements.yml"), JSON.stringify(definition.dependencies.galaxy));
  const options = { cwd: build, env: { ANSIBLE_COLLECTIONS_PATH: collections } };

  const installed = await runAnsible(
    "ansible-galaxy",
    ["collection", "install", "--offline", "-r", "requirements.yml"],
    options,
  );
  const checked = await runAnsible("sh", ["-c", steps.append_final[0].replace(/^RUN /, "")], options);

  expect(installed.status, installed.stderr).toBe(0);
  expect(checked.status, checked.stderr).toBe(0);
});

test("the image's Node.js is new enough", () => {
  const least = JSON.parse(read("package.json")).engines.node.match(/\d+/)[0];
  expect(Number(steps.append_base[0].match(/nodejs:(\d+)/)[1])).toBeGreaterThanOrEqual(Number(least));
});
