// Makes the npm and Galaxy tarballs in dist/, and a tag from which ansible-galaxy installs. It publishes nothing.
import { dump, load } from "js-yaml";
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { filesUnder, root } from "./packaging/files.ts";

const { version } = manifest;
const tag = `v${version}`;
const built = join(root, "dist/collections/ansible_collections/slipway/k8s");

function git(args: string[], options: { env?: NodeJS.ProcessEnv; input?: string | Buffer } = {}): string {
  return execFileSync("git", args, { cwd: root, encoding: "utf8", ...options }).trim();
}

function refuse(reason: string): never {
  console.error(`No release was made: ${reason}.`);
  process.exit(1);
}

/** A child of HEAD that is on no branch, and also holds the built collection. The same HEAD gives the same one. */
function commitWithCollection(galaxy: object): string {
  const date = git(["log", "-1", "--format=%cI"]);
  const env: NodeJS.ProcessEnv = { ...process.env, GIT_INDEX_FILE: join(root, "dist/release.index") };
  for (const who of ["GIT_AUTHOR", "GIT_COMMITTER"])
    Object.assign(env, {
      [`${who}_NAME`]: "The slipway maintainers",
      [`${who}_EMAIL`]: "",
      [`${who}_DATE`]: date,
    });
  const store = (file: string, input: string | Buffer): void => {
    const blob = git(["hash-object", "-w", "--stdin"], { input });
    const mode = file.endsWith(".cjs") ? "100755" : "100644";
    git(["update-index", "--add", "--cacheinfo", mode, blob, file], { env });
  };

  git(["read-tree", "HEAD"], { env });
  const files = filesUnder(built).filter((file) => !["MANIFEST.json", "FILES.json"].includes(file));
  for (const file of files) store(file, readFileSync(join(built, file)));
  // So that an install from the tag has the files of the Galaxy tarball, and none of the source.
  const shipped = new Set(files.flatMap((file) => [file, file.split("/")[0]]));
  const tracked = git(["ls-files"]).split("\n");
  const left = tracked
    .filter((file) => !shipped.has(file))
    .map((file) => {
      const [top] = file.split("/");
      return shipped.has(top) ? file : top;
    });
  store("galaxy.yml", `---\n${dump({ ...galaxy, build_ignore: [...new Set(left)] })}`);
  const tree = git(["write-tree"], { env });
  rmSync(env.GIT_INDEX_FILE!);
  return git(["commit-tree", tree, "-p", "HEAD", "-m", `Release ${version}, with its built modules`], {
    env,
  });
}

const galaxy = load(readFileSync(join(root, "galaxy.yml"), "utf8")) as { version: string };
if (galaxy.version !== version)
  refuse(`package.json has the version ${version}, but galaxy.yml has ${galaxy.version}`);
if (git(["status", "--porcelain"])) refuse("there are changes that are not committed (see git status)");
if (git(["tag", "--list", tag]))
  refuse(`the tag ${tag} exists. Raise the version in package.json and galaxy.yml`);

// Packing runs scripts/prepare.mjs, which builds the collection.
execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", "dist"], {
  cwd: root,
  stdio: ["ignore", "ignore", "inherit"],
});
git(["tag", "--no-sign", tag, commitWithCollection(galaxy)]);

console.log(`Made the tag ${tag}, dist/slipway-${version}.tgz and dist/slipway-k8s-${version}.tar.gz.`);
console.log(`Nothing is published. To publish the tag: git push origin ${tag}`);
