import { InputError } from "../core/errors.ts";
import { decodeText, readTextFile } from "../files/text.ts";
import type { Fields } from "./fields.ts";

type PemKey = "certificate-authority" | "client-certificate" | "client-key";

/** From the file that an option names, or else the kubeconfig's inline data, or else its file. */
export async function readPem(
  key: PemKey,
  option: string | undefined,
  fields: Fields,
): Promise<string | undefined> {
  const data = option ? undefined : fields.text(`${key}-data`);
  if (data) {
    const pem = decodeText(Buffer.from(data, "base64"));
    if (!holds(key, pem)) throw fields.error(`${key}-data is not the base64 of a PEM ${nounOf(key)}`);
    return pem;
  }
  const path = option || fields.path(key);
  if (!path) return undefined;
  const pem = await readTextFile(path, key);
  if (!holds(key, pem)) throw new InputError(`${key} ${path} holds no PEM ${nounOf(key)}`);
  return pem;
}

function nounOf(key: PemKey): string {
  return key === "client-key" ? "private key" : "certificate";
}

function holds(key: PemKey, pem: string): boolean {
  return new RegExp(`-----BEGIN [A-Z ]*${nounOf(key)}-----[^]+-----END `, "i").test(pem);
}
