// Assembles the collection from the built modules, under dist/collections.
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import "./build.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const target = join(root, "dist/collections/ansible_collections/slipway/k8s");

for (const name of ["galaxy.yml", "README.md", "meta", "roles", "playbooks"])
  if (existsSync(join(root, name))) cpSync(join(root, name), join(target, name), { recursive: true });
for (const name of readdirSync(join(root, "modules")).filter((file) => /\.(cjs|yml)$/.test(file)))
  cpSync(join(root, "modules", name), join(target, "plugins/modules", name));
