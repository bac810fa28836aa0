import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { InputError } from "../core/errors.ts";
import type { command } from "../options/commands/install-collection.ts";
import type { ArgsOf } from "../options/table.ts";
import type { Step } from "../steps/shared/step.ts";

export const installCollection: Step<ArgsOf<typeof command.options>, { path?: string }> = async (
  { write },
  { collections_path },
) => {
  const collection = `slipway.k8s ${manifest.version}`;
  // __dirname is the bundle's folder.
  const tarball = join(__dirname, `slipway-k8s-${manifest.version}.tar.gz`);
  if (!existsSync(tarball)) throw new InputError(`${tarball} is missing; "npm run collection" makes it`);
  if (!write.stores) return { msg: `would install ${collection} from ${tarball}`, findings: [] };

  const place = collections_path ? [`--collections-path=${collections_path}`] : [];
  const { error, status, stdout, stderr } = spawnSync(
    "ansible-galaxy",
    ["collection", "install", "--force", "--offline", ...place, tarball],
    { encoding: "utf8", env: { ...process.env, ANSIBLE_NOCOLOR: "1", ANSIBLE_FORCE_COLOR: "0" } },
  );
  if (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const problem = isMissing ? "is not on PATH" : `could not be run (${error.message})`;
    throw new InputError(
      `ansible-galaxy ${problem}; install ansible-core 2.16 or later, or take ${tarball} to a machine that has it`,
    );
  }
  if (status !== 0)
    return { failed: true, msg: `ansible-galaxy failed: ${(stderr || stdout).trim()}`, findings: [] };
  const path = /^Installing .* to '(.*)'$/m.exec(stdout)?.[1];
  const isUnseen = /not part of the configured/.test(stderr.replace(/\s+/g, " "));
  const hint = isUnseen ? `; add ${collections_path} to ANSIBLE_COLLECTIONS_PATH for Ansible to find it` : "";
  return { msg: `installed ${collection}${path ? ` in ${path}` : ""}${hint}`, findings: [], path };
};
