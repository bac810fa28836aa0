import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { temporaryFolder } from "../../../support/process.ts";
import { signingKey, type SigningKey } from "./openpgp.ts";

export const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");

/** Packages by name, each with its version. */
export type Packages = Record<string, string>;

const built = new Map<string, string>();

/** A package whose one file, /usr/share/NAME/version, holds its version. It has no scripts. */
export function debOf(name: string, version: string): string {
  const id = `${name}_${version}`;
  if (!built.has(id)) {
    const tree = join(temporaryFolder(), id);
    for (const folder of ["DEBIAN", `usr/share/${name}`])
      mkdirSync(join(tree, folder), { recursive: true, mode: 0o755 });
    writeFileSync(join(tree, "DEBIAN/control"), controlOf(name, version));
    writeFileSync(join(tree, `usr/share/${name}/version`), version);
    execFileSync("dpkg-deb", ["--root-owner-group", "-Zgzip", "--build", tree], { stdio: "pipe" });
    built.set(id, `${tree}.deb`);
  }
  return built.get(id)!;
}

const controlOf = (name: string, version: string) =>
  `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: Tests <tests@example.com>\nDescription: ${name}\n`;

/** Serves releases and package repositories on loopback. */
export class Mirror {
  readonly key = signingKey();
  readonly files = new Map<string, string | Buffer>();
  /** Under these paths it hangs up without an answer. */
  readonly down = new Set<string>();
  private readonly server = createServer(({ url = "", socket }, reply) => {
    const path = decodeURIComponent(url).replaceAll("/./", "/");
    if ([...this.down].some((prefix) => path.startsWith(prefix))) return void socket.destroy();
    const file = this.files.get(path) ?? "";
    reply.writeHead(file ? 200 : 404, { "content-length": Buffer.byteLength(file) }).end(file);
  });

  static async start(): Promise<Mirror> {
    const mirror = new Mirror();
    await once(mirror.server.listen(0, "127.0.0.1").unref(), "listening");
    return mirror;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** A flat, signed repository, as Kubernetes' are. Gives its URL. */
  publish(path: string, packages: Packages, key: SigningKey = this.key): string {
    const index = Object.entries(packages)
      .map(([name, version]) => {
        const [deb, file] = [readFileSync(debOf(name, version)), `${name}_${version}.deb`];
        this.files.set(path + file, deb);
        return `${controlOf(name, version)}Filename: ${file}\nSize: ${deb.length}\nSHA256: ${sha256(deb)}\n`;
      })
      .join("\n");
    const date = new Date(Date.now() - 60_000).toUTCString();
    const release = `Date: ${date}\nSHA256:\n ${sha256(index)} ${index.length} Packages\n`;
    this.files.set(`${path}Packages`, index).set(`${path}Release`, release);
    this.files.set(`${path}Release.gpg`, key.sign(release));
    return this.url + path;
  }
}
