import { bufferFromFileOrString } from "@kubernetes/client-node/dist/config.js";
import { InputError } from "../../core/errors.ts";
import { cannotRead, decodeText } from "../../files/text.ts";
import { problemIn, type Origin } from "./entries.ts";

/** A certificate or key that an entry gives inline or, failing that, as a file. `key` is the kubeconfig's word for it. */
export function pemOf(entry: Origin, key: string, file?: string, data?: string): string | undefined {
  let bytes: Buffer | null;
  try {
    bytes = bufferFromFileOrString(data ? undefined : file, data);
  } catch (error) {
    throw cannotRead(file!, key, error);
  }
  if (!bytes) return undefined;
  const noun = key === "client-key" ? "private key" : "certificate";
  const pem = decodeText(bytes);
  if (new RegExp(`-----BEGIN [A-Z ]*${noun}-----[^]+-----END `, "i").test(pem)) return pem;
  if (data) throw problemIn(entry, `${key}-data is not the base64 of a PEM ${noun}`);
  throw new InputError(`${key} ${file} holds no PEM ${noun}`);
}
