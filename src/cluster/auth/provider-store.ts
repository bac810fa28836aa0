import { dump } from "js-yaml";
import fs from "node:fs";
import { dirname } from "node:path";
import { lock } from "proper-lockfile";
import { readKubeconfig } from "../config/kubeconfig.ts";

export type ProviderConfig = Record<string, string | undefined>;

interface Document {
  users?: { name?: unknown; user?: { "auth-provider"?: { config?: ProviderConfig } } }[];
}

/** For longer than the two requests of a refresh may take. */
const RETRIES = { retries: 300, factor: 1, minTimeout: 100 };

/**
 * Saves what `change` gives in a user's auth-provider, one process at a time. A kubeconfig that cannot be
 * written is left as it is.
 */
export async function updateProvider<T extends ProviderConfig>(
  file: string,
  userName: string,
  change: (stored: ProviderConfig) => Promise<T>,
): Promise<T> {
  const path = fs.realpathSync(file);
  const read = async (): Promise<[Document, ProviderConfig]> => {
    const document = ((await readKubeconfig(path)) ?? {}) as Document;
    const entry = document.users?.find(({ name }) => String(name) === userName);
    return [document, entry?.user?.["auth-provider"]?.config ?? {}];
  };
  if (!isWritable(path) || !isWritable(dirname(path))) return change({});
  // kubectl's own lock has the default name. A lock that is lost, as over a suspend, is no reason to crash.
  const release = await lock(path, {
    lockfilePath: `${path}.slipway-lock`,
    retries: RETRIES,
    onCompromised() {},
  });
  try {
    const changes = await change((await read())[1]);
    // Read again, as kubectl may have written to it while the issuer was asked.
    const [document, config] = await read();
    Object.assign(config, changes);
    replace(path, dump(document, { lineWidth: -1 }));
    return changes;
  } finally {
    await release().catch(() => {});
  }
}

function isWritable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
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
