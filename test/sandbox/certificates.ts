import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/** Paths of two PEM files. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface Subject {
  name: string;
  groups?: string[];
  /** As openssl spells them: `IP:127.0.0.1`, `DNS:localhost`. */
  altNames?: string[];
}

export function createAuthority(folder: string, name = "sandbox-ca"): KeyPair {
  return sign(folder, { name }, undefined, [
    "basicConstraints=critical,CA:TRUE",
    "keyUsage=critical,keyCertSign",
  ]);
}

/** A certificate that serves both as a server's and as a client's. */
export function issueCertificate(folder: string, authority: KeyPair, subject: Subject): KeyPair {
  return sign(folder, subject, authority, [
    "authorityKeyIdentifier=keyid",
    "keyUsage=critical,digitalSignature",
    "extendedKeyUsage=serverAuth,clientAuth",
    ...(subject.altNames ? [`subjectAltName=${subject.altNames.join(",")}`] : []),
  ]);
}

function sign(
  folder: string,
  subject: Subject,
  authority: KeyPair | undefined,
  extensions: string[],
): KeyPair {
  const serial = randomBytes(7).toString("hex");
  const file = (extension: string): string => join(folder, `${serial}.${extension}`);
  const pair = { cert: file("crt"), key: file("key") };
  const name = [...(subject.groups ?? []).map((group) => `/O=${group}`), `/CN=${subject.name}`].join("");
  const signer = authority ? ["-CA", authority.cert, "-CAkey", authority.key] : ["-signkey", pair.key];
  const terms = ["-sha256", "-days", "30", "-set_serial", `0x${serial}`, "-extfile", file("ext")];
  writeFileSync(file("ext"), ["subjectKeyIdentifier=hash", ...extensions].join("\n"));
  openssl("ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", pair.key);
  openssl("req", "-new", "-key", pair.key, "-subj", name, "-out", file("csr"));
  openssl("x509", "-req", "-in", file("csr"), ...signer, ...terms, "-out", pair.cert);
  return pair;
}

function openssl(...args: string[]): void {
  try {
    execFileSync("openssl", args, { stdio: "pipe" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw new Error("The sandbox needs openssl on PATH to make its certificates.", { cause: error });
  }
}
