import { dump } from "js-yaml";
import fs from "node:fs";
import { readKubeconfig } from "../config/kubeconfig.ts";
import { sleep } from "../waiting.ts";
import type { CredentialSetting } from "./credential.ts";

export type ProviderConfig = Record<string, string | undefined>;

interface Document {
  users?: { name?: unknown; user?: { "auth-provider"?: { config?: ProviderConfig } } }[];
}

/** Longer than the two requests of a refresh may take. */
const STALE_LOCK_MS = 30_000;

/**
 * Saves what `change` gives in a user's auth-provider, one process at a time. A kubeconfig that cannot be
 * written is left as it is.
 */
export async function updateProvider<T extends ProviderConfig>(
  file: string,
  userName: string,
  setting: CredentialSetting,
  change: (stored: ProviderConfig) => Promise<T>,
): Promise<T> {
  const path = fs.realpathSync(file);
  const lock = `${path}.slipway-lock`;
  const read = async (): Promise<[Document, ProviderConfig]> => {
    const document = ((await readKubeconfig(path)) ?? {}) as Document;
    const entry = document.users?.find(({ name }) => String(name) === userName);
    return [document, entry?.user?.["auth-provider"]?.config ?? {}];
  };
  if (!(await take(lock, path, setting))) return change({});
  try {
    const changes = await change((await read())[1]);
    // Read again, as kubectl may have written to it while the issuer was asked.
    const [document, config] = await read();
    Object.assign(config, changes);
    replace(path, dump(document, { lineWidth: -1 }));
    return changes;
  } finally {
    fs.rmSync(lock, { force: true });
  }
}

/** False where the file or its folder cannot be written to. */
async function take(lock: string, path: string, { clock, lifetime }: CredentialSetting): Promise<boolean> {
  for (;;) {
    try {
      fs.accessSync(path, fs.constants.W_OK);
      fs.writeFileSync(lock, "", { flag: "wx" });
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") return false;
    }
    const takenAt = fs.statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - takenAt) > STALE_LOCK_MS) fs.rmSync(lock, { force: true });
    await sleep(clock, 50, lifetime);
  }
}

/** In one step, so that no reader sees half a file. */
function replace(path: string, text: string): void {
  const { mode, uid, gid } = fs.statSync(path);
  const draft = `${path}.slipway-new`;
  fs.rmSync(draft, { force: true });
  fs.writeFileSync(draft, text, { mode: 0o600, flag: "wx" });
  try {
    fs.chownSync(draft, uid, gid);
    fs.chmodSync(draft, mode);
    fs.renameSync(draft, path);
  } catch {
    // It is another user's file, or a mount of its own.
    fs.rmSync(draft);
    fs.writeFileSync(path, text);
  }
}
