import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { Host, NO_LINUX } from "./support/host.ts";
import { Mirror, sha256 } from "./support/mirror.ts";
import { failuresOf, FIRST, like, node, runRecipe } from "./support/play.ts";

const mirror = await Mirror.start();
const SNAPSHOT = Buffer.concat([Buffer.from("the data"), createHash("sha256").update("the data").digest()]);

/** K3s and RKE2 answer alike. With the file `hang`, a snapshot never ends. */
const release = (version: string) => `
case $1 in
  --version) echo "program version ${version} (0a1b2c)" ;;
  etcd-snapshot) [ ! -e "$ROOT/hang" ] || exec sleep 600; cp "$ROOT/snapshot" "$6/$4-node-1767225600" ;;
esac`;

describe.skipIf(NO_LINUX)("k3s with stand-ins", () => {
  const [BINARY, NEW] = ["usr/local/bin/k3s", `#!/bin/sh${release("v1.34.3+k3s1")}`];
  const vars = { slipway_target_version: "v1.34.3+k3s1", slipway_k3s_releases: mirror.url };
  mirror.files
    .set("/v1.34.3+k3s1/k3s", NEW)
    .set(
      "/v1.34.3+k3s1/sha256sum-amd64.txt",
      `${sha256("images")}  k3s-airgap-images-amd64.tar\n${sha256(NEW)}  k3s\n`,
    )
    .set("/v1.34.3+k3s1/k3s-arm64", "damaged on the way")
    .set("/v1.34.3+k3s1/sha256sum-arm64.txt", `${sha256(NEW)}  k3s-arm64\n${sha256("images")}  images.tar\n`);
  const SINGLE = { slipway_node: { ...FIRST.slipway_node, etcd: false } };
  function k3s(): Host {
    const host = new Host().write("snapshot", SNAPSHOT);
    return host.write(BINARY, host.standIn("k3s", release("v1.33.5+k3s1")), 0o755);
  }

  test("it replaces the binary only if its checksum holds, and restarts the right unit within a deadline", async () => {
    const hosts = {
      server: k3s().set(SINGLE).write("restart", "slowly"),
      etcdOnly: k3s().set({ slipway_node: node({ etcd: true }) }),
      hanging: k3s().write("restart", "never").set({ slipway_restart_timeout: 1 }),
      again: k3s().write(BINARY, NEW).write(`${BINARY}.previous`, "the old one"),
      damaged: k3s().program("uname", "echo aarch64"),
    };

    const outcomes = await runRecipe("k3s", hosts, { vars });

    expect(failuresOf(outcomes)).toEqual({
      hanging: like(/^upgrade: k3s-agent has not restarted after 1 s.*old binary is kept as \S+k3s.previous/),
      damaged: like(/^prepare: .*checksum/),
    });
    expect(Object.values(hosts).map((host) => host.read(BINARY) === NEW)).toEqual([
      true,
      true,
      true,
      true,
      false,
    ]);
    expect(Object.values(hosts).flatMap((host) => host.calls(/systemctl restart/))).toEqual(
      ["k3s", "k3s", "k3s-agent", "k3s-agent"].map((unit) => `upgrade: systemctl restart --no-block ${unit}`),
    );
    expect(hosts.hanging.read(`${BINARY}.previous`)).toContain("v1.33.5+k3s1");
    expect(hosts.again.read(`${BINARY}.previous`)).toBe("the old one");
    expect(hosts.server.calls(/property=Job/)).toHaveLength(3);
    expect(outcomes.server).toMatchObject({ snapshot: "", warnings: [] });
    expect(outcomes.etcdOnly.snapshot).toBe(
      hosts.etcdOnly.path("var/lib/slipway/etcd/slipway-v1.34.3-k3s1-node-1767225600"),
    );
  });

  test("the preflight names what would fail after the drain, and changes nothing", async () => {
    const hosts = {
      external: k3s().set({ slipway_node: node({ control_plane: true }) }),
      garbled: k3s().set(SINGLE).write("var/lib/rancher/k3s/server/db/state.db", "garbage"),
      unreleased: k3s().set({ slipway_target_version: "v1.34.99+k3s1" }),
      elsewhere: new Host(),
      noUnit: k3s().write("no-units"),
      skipping: k3s().set({ slipway_node: node({ control_plane: true, kubelet_version: "v1.32.9+k3s1" }) }),
      vague: k3s().set({ slipway_target_version: "v1.34.3" }),
    };
    const before = hosts.external.contents();

    const outcomes = await runRecipe("k3s", hosts, { stages: ["preflight"], check: true, vars });

    expect(failuresOf(outcomes)).toEqual({
      garbled: like(/state.db is not a database/),
      unreleased: like(/Request failed/),
      elsewhere: like(/Set slipway_k3s_binary/),
      noUnit: like(/no unit k3s-agent/),
      skipping: like(/would skip a minor version/),
      vague: like(/to name a release/),
    });
    expect(outcomes.external.warnings).toEqual([like(/no snapshot .* can be taken.*external/)]);
    expect(hosts.external.contents()).toEqual(before);
  });

  test("SQLite is backed up while it is open, with what is only in its write-ahead log", async () => {
    const host = k3s()
      .set(SINGLE)
      .write("etc/rancher/k3s/config.yaml", 'data-dir: "/data"\r\n')
      .write("data/server/db/state.db");
    const python = (code: string, file: string) => [
      "-c",
      `import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); ${code}`,
      file,
    ];
    const fill =
      "PRAGMA journal_mode=WAL; CREATE TABLE kine (name); INSERT INTO kine VALUES ('/registry/pods')";
    const server = spawn(
      host.vars.ansible_python_interpreter,
      python(
        `db.executescript("${fill}"); print(flush=True); sys.stdin.read()`,
        host.path("data/server/db/state.db"),
      ),
    );
    await once(server.stdout, "data");

    const outcomes = await runRecipe("k3s", { host }, { stages: ["preflight", "prepare"], vars }).finally(
      () => server.stdin.end(),
    );

    const { snapshot } = outcomes.host;
    expect(outcomes.host).toMatchObject({ failure: "", warnings: [], snapshot: like(/k3s1-\w+\.sqlite$/) });
    expect([statSync(snapshot).mode & 0o077, readdirSync(dirname(snapshot)).length]).toEqual([0, 1]);
    const read = python("print(*db.execute('SELECT name FROM kine').fetchone())", snapshot);
    expect(execFileSync(host.vars.ansible_python_interpreter, read, { encoding: "utf8" })).toBe(
      "/registry/pods\n",
    );
  });

  test("a snapshot that hangs stops the roll before the drain", async () => {
    const host = k3s()
      .set({ ...FIRST, slipway_restart_timeout: 1 })
      .write("hang");
    const outcomes = await runRecipe("k3s", { host }, { vars });
    expect(outcomes.host.failure).toMatch(/^prepare: The snapshot failed, or took longer than 1 s/);
  });
});

describe.skipIf(NO_LINUX)("rke2 with stand-ins", () => {
  // Like the real script, it takes RPMs wherever yum exists, unless it is told the method.
  const INSTALLER = `
method=\${INSTALL_RKE2_METHOD:-$(command -v yum >/dev/null && echo rpm || echo tar)}
files=\${INSTALL_RKE2_ARTIFACT_PATH:+$(ls "$INSTALL_RKE2_ARTIFACT_PATH")}
installs $method $INSTALL_RKE2_TYPE $INSTALL_RKE2_VERSION $INSTALL_RKE2_TAR_PREFIX $files`;
  mirror.files
    .set("/install.sh", INSTALLER)
    .set("/v1.34.3+rke2r1/rke2.linux-amd64.tar.gz", "tarball")
    .set(
      "/v1.34.3+rke2r1/sha256sum-amd64.txt",
      `${sha256("tarball")}  rke2.linux-amd64.tar.gz\n${sha256("")}  rke2.linux-amd64\n`,
    );
  const vars = {
    slipway_target_version: "1.34.3+rke2r1",
    slipway_rke2_installer: `${mirror.url}/install.sh`,
    slipway_rke2_environment: { INSTALL_RKE2_ARTIFACT_URL: mirror.url },
  };
  function rke2(prefix: string, rpm: boolean): Host {
    const host = new Host().write("snapshot", SNAPSHOT).write("version", "v1.33.5+rke2r1");
    const binary = `${prefix}/bin/rke2`;
    return host
      .write(binary, host.standIn("rke2", release('$(cat "$ROOT/version")')), 0o755)
      .write(
        "exec-start",
        `{ path=${host.path(binary)} ; argv[]=${host.path(binary)} server ; ignore_errors=no }`,
      )
      .program("installs", 'echo "$3" >"$ROOT/version"')
      .program("yum", "")
      .program("rpm", rpm ? "" : "exit 1");
  }

  test("it keeps the way of installing, and restarts a server as a server", async () => {
    const hosts = {
      tarball: rke2("opt/rke2", false).set(FIRST),
      rpm: rke2("usr", true).write("units/rke2-server", "enabled"),
      stale: rke2("usr/local", false).program("installs", "").set({ slipway_rke2_environment: {} }),
      unreleased: rke2("usr/local", false).set({ slipway_target_version: "v1.34.99+rke2r1" }),
    };

    const outcomes = await runRecipe("rke2", hosts, { vars });

    expect(failuresOf(outcomes)).toEqual({
      stale: like(/^upgrade: .*should be at v1.34.3\+rke2r1, and says: .*v1.33.5/),
      unreleased: like(/^preflight: /),
    });
    const steps = (host: Host) => host.calls(/installs|systemctl restart|etcd-snapshot/);
    expect(steps(hosts.tarball)).toEqual([
      like(/^prepare: rke2 etcd-snapshot save --name slipway-v1.34.3-rke2r1 /),
      "upgrade: installs tar server v1.34.3+rke2r1 /opt/rke2 install.sh rke2.linux-amd64.tar.gz sha256sum-amd64.txt",
      "upgrade: systemctl restart --no-block rke2-server",
    ]);
    expect(steps(hosts.rpm)).toEqual([
      "upgrade: installs rpm server v1.34.3+rke2r1",
      "upgrade: systemctl restart --no-block rke2-server",
    ]);
    expect(steps(hosts.stale)).toEqual(["upgrade: installs tar agent v1.34.3+rke2r1 /usr/local"]);
    expect(hosts.tarball.read("var/cache/slipway-rke2/install.sh")).toBeUndefined();
  });
});
