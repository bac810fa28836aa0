import js from "@eslint/js";
import { defineConfig, includeIgnoreFile } from "eslint/config";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import globals from "globals";
import { fileURLToPath } from "node:url";
import ts from "typescript-eslint";

// Imports run one way. Each folder of src/ may import itself and these.
const layers = {
  core: [],
  files: ["core"],
  options: ["core"],
  steps: ["core", "files", "options", "report"],
  cluster: ["core", "files", "options"],
  report: ["core"],
  run: ["core", "files", "options", "steps", "cluster"],
  ansible: ["core", "files", "options", "steps", "run"],
  cli: ["core", "files", "options", "steps", "run", "report"],
};

const layering = Object.entries(layers).map(([layer, allowed]) => {
  const forbidden = Object.keys(layers).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [{ regex: `^(\\.\\./)+(${forbidden.join("|")})/`, message: "Imports run one way." }];
  if (layer === "core") patterns.push({ regex: "^node:", message: "core/ is pure." });
  return { files: [`src/${layer}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
});

export default defineConfig(
  includeIgnoreFile(fileURLToPath(new URL(".gitignore", import.meta.url))),
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] },
  },
  {
    files: ["src/**", "modules/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/await-thenable": "error",
    },
  },
  { files: ["test/**", "bench/**", "demo/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  {
    files: ["test/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        {
          object: "expect",
          property: "poll",
          message: "It throws once a concurrent test beside it has ended. Use eventually().",
        },
      ],
    },
  },
  layering,
  {
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts", ".js", ".mjs"],
      "import-x/resolver-next": [createNodeResolver()],
      "import-x/ignore": ["node_modules"],
    },
    rules: { "import-x/no-cycle": ["error", { ignoreExternal: true, includeTypes: true }] },
  },
);
