// Builds, assembles the collection under dist/collections, and packs it. It needs no Ansible.
import { dump, load } from "js-yaml";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { create } from "tar";
import "./build.ts";
import { filesUnder, loadCommands, modulesAmong, replaceFile, root } from "./packaging/files.ts";
import { sanityExceptions } from "./packaging/sanity.ts";

const FILES = ["README.md", "CHANGELOG.md", "LICENSE"];
const FOLDERS = ["meta", "plugins", "roles", "playbooks", "rbac", "docs"];

const read = (path: string): Buffer => readFileSync(join(root, path));
const galaxy = load(read("galaxy.yml").toString()) as Record<"namespace" | "name" | "version", string>;
const target = join(root, "dist/collections/ansible_collections", galaxy.namespace, galaxy.name);

const contents = new Map<string, Buffer>();
const isThere = (path: string): boolean => existsSync(join(root, path));
for (const file of FILES.filter(isThere)) contents.set(file, read(file));
for (const folder of FOLDERS.filter(isThere)) {
  for (const file of filesUnder(join(root, folder)))
    contents.set(`${folder}/${file}`, read(`${folder}/${file}`));
}
for (const { name } of modulesAmong(await loadCommands())) {
  for (const file of [`${name}.cjs`, `${name}.yml`])
    contents.set(`plugins/modules/${file}`, read(`modules/${file}`));
}
// Only an install from a git branch needs the action that says how to build it.
const runtime = load(read("meta/runtime.yml").toString()) as { plugin_routing: { action?: unknown } };
delete runtime.plugin_routing.action;
contents.set("meta/runtime.yml", Buffer.from(`---\n${dump(runtime)}`));
contents.delete("plugins/action/from_source.py");
for (const [file, text] of Object.entries(sanityExceptions([...contents.keys()])))
  contents.set(file, Buffer.from(text));

/** A line of FILES.json, by which ansible-galaxy installs and verifies. A folder has no content. */
function entryFor(name: string): object {
  const content = contents.get(name);
  const checksum = content && createHash("sha256").update(content).digest("hex");
  const [ftype, chksum_type] = content ? ["file", "sha256"] : ["dir", null];
  return { name, ftype, chksum_type, chksum_sha256: checksum ?? null, format: 1 };
}

const parentsOf = (path: string): string[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
const paths = [...new Set([...contents.keys()].flatMap((file) => [...parentsOf(file), file]))];
const json = (value: object): Buffer => Buffer.from(JSON.stringify(value, undefined, 1));
contents.set("FILES.json", json({ files: [".", ...paths].map(entryFor), format: 1 }));
const unset = { license_file: null, repository: null, documentation: null, homepage: null, issues: null };
const collection_info = { ...unset, dependencies: {}, ...galaxy };
contents.set(
  "MANIFEST.json",
  json({ collection_info, file_manifest_file: entryFor("FILES.json"), format: 1 }),
);

for (const [file, content] of contents)
  replaceFile(join(target, file), content, file.endsWith(".cjs") ? 0o755 : 0o644);
for (const file of filesUnder(target)) if (!contents.has(file)) rmSync(join(target, file), { force: true });

// The same sources give the same bytes.
const options = { cwd: target, gzip: true, portable: true, noDirRecurse: true, mtime: new Date(0) };
const tarball = await create(options, ["MANIFEST.json", "FILES.json", ...paths]).concat();
replaceFile(join(root, `dist/${galaxy.namespace}-${galaxy.name}-${galaxy.version}.tar.gz`), tarball);
