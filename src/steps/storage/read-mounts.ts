import { InputError } from "../../core/errors.ts";
import { sortMounts, type NodeMounts } from "../../core/storage/mounts/layout.ts";
import { parseMountTable } from "../../core/storage/mounts/table.ts";
import { decodeText, readTextFile } from "../../files/text.ts";

/** A mount table has a space in every line, and base64 has none. */
function decodeIfBase64(text: string, what: string): string {
  if (/\S \S/.test(text.slice(0, 200))) return text;
  const joined = text.replace(/\s+/g, "");
  if (joined === "" || /[^A-Za-z0-9+/=]/.test(joined)) return text;
  if (joined.length % 4 !== 0)
    throw new InputError(`${what} is not a mount table, or is base64 that is cut off`);
  return decodeText(Buffer.from(joined, "base64"));
}

export function mountsIn(text: string, what: string, kubeletRoot?: string): NodeMounts {
  if (/^\/\S*mount(s|info)$/.test(text))
    throw new InputError(`${what} is not a mount table but a path; give a path as mountinfo_path`);
  return sortMounts(parseMountTable(decodeIfBase64(text, what), what), kubeletRoot);
}

/** A table in a file, read anew for each look. It is only ever read: a stat of a dead NFS mount would hang. */
export class MountFile {
  #last: { text: string; mounts: NodeMounts } | undefined;

  constructor(
    private readonly path: string,
    private readonly kubeletRoot?: string,
  ) {}

  async read(): Promise<NodeMounts> {
    const text = await readTextFile(this.path, "the mount table");
    if (this.#last?.text !== text)
      this.#last = { text, mounts: mountsIn(text, `the mount table ${this.path}`, this.kubeletRoot) };
    return this.#last.mounts;
  }
}
