import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { RequestOptions } from "node:https";
import { InputError } from "../../core/errors.ts";
import { cannotRead, decodeText } from "../../files/text.ts";
import { noCluster, noUser, problemIn, type Cluster, type Origin, type User } from "./entries.ts";

export interface Supplied {
  ca?: string;
  cert?: string;
  key?: string;
  /** "user:password". */
  login?: string;
  token?: string;
}

/** What client-node makes of these entries: their certificates and key as PEM, and their token or login. */
export async function supply({
  cluster = noCluster,
  user = noUser,
}: {
  cluster?: Cluster;
  user?: User;
}): Promise<Supplied> {
  // Inline data wins over a file, as it would not in client-node.
  const caFile = cluster.caData ? undefined : cluster.caFile;
  const certFile = user.certData ? undefined : user.certFile;
  const keyFile = user.keyData ? undefined : user.keyFile;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "chosen", server: "https:", skipTLSVerify: false, caData: cluster.caData, caFile },
    { ...user, certFile, keyFile, password: user.password ?? "", exec: undefined, authProvider: undefined },
  );
  const options: RequestOptions & { headers: { Authorization?: string } } = { headers: {} };
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    const files = Object.entries({
      "certificate-authority": caFile,
      "client-certificate": certFile,
      "client-key": keyFile,
    }).filter(([, path]) => path);
    const [what, path] = files.find(([, file]) => file === (error as NodeJS.ErrnoException).path) ?? [
      files.map(([key]) => key).join(" or "),
      files.map(([, file]) => file).join(" or "),
    ];
    throw cannotRead(path!, what, error);
  }
  return {
    ca: pemOf(options.ca, "certificate-authority", caFile ?? cluster),
    cert: pemOf(options.cert, "client-certificate", certFile ?? user),
    key: pemOf(options.key, "client-key", keyFile ?? user),
    login: options.auth ?? undefined,
    token: options.headers.Authorization?.replace("Bearer ", ""),
  };
}

/** `from` is a file, or the entry that holds the data. */
function pemOf(bytes: unknown, key: string, from: string | Origin): string | undefined {
  if (!(bytes instanceof Uint8Array)) return undefined;
  const noun = key === "client-key" ? "private key" : "certificate";
  const pem = decodeText(bytes);
  if (new RegExp(`-----BEGIN [A-Z ]*${noun}-----[^]+-----END `, "i").test(pem)) return pem;
  if (typeof from === "string") throw new InputError(`${key} ${from} holds no PEM ${noun}`);
  throw problemIn(from, `${key}-data is not the base64 of a PEM ${noun}`);
}
