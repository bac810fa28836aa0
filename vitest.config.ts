import { defineConfig } from "vitest/config";

/** These need no sandbox. A test of a recipe that does goes in a folder below. */
const RECIPES = "test/ansible/recipes/*.test.ts";

/** vitest runs a project's globalSetup only if some file of that project is selected. */
const sandboxed = (name: string, testTimeout: number, groupOrder: number) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    exclude: [RECIPES],
    globalSetup: ["test/sandbox/global-setup.ts"],
    testTimeout,
    hookTimeout: testTimeout,
    // A playbook keeps a core busy.
    maxConcurrency: name === "ansible" ? 2 : 6,
    fileParallelism: false,
    sequence: { groupOrder },
  },
});

export default defineConfig({
  test: {
    globalSetup: ["test/support/scratch-setup.ts"],
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 60_000, isolate: false } },
      { test: { name: "recipes", include: [RECIPES], testTimeout: 400_000, maxConcurrency: 1 } },
      // These mostly wait, so they go first, beside the tests that need no sandbox. Ansible needs both cores.
      sandboxed("cluster", 120_000, 1),
      sandboxed("ansible", 400_000, 2),
      sandboxed("package", 600_000, 2),
    ],
  },
});
