import { createHash } from "node:crypto";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, runPlaybook, temporaryFolder, type Manifest } from "../../support/index.ts";

// Each host's PATH is one folder of stand-ins that log their arguments, and every download is from loopback.
// Ansible refuses to reboot over a local connection, and the reboot command is a stand-in all the same.

const standIns: Record<string, string> = {
  "apt-mark": "",
  kubeadm: '[ "$1" != version ] || echo v1.34.3',
  systemctl: '[ "$1" != show ] || printf "LoadState=loaded\\nActiveState=active\\n"',
  uname: "echo x86_64",
  shutdown: "",
  reboot: "",
  k3s: "",
};
const apt = { "apt-get": "" };

const NEW_K3S = "the new k3s";
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const downloads: Record<string, string> = {
  "/v1.34.3%2Bk3s1/k3s": NEW_K3S,
  "/v1.34.3%2Bk3s1/sha256sum-amd64.txt": `${sha256("images")}  k3s-airgap-images-amd64.tar\n${sha256(NEW_K3S)}  k3s\n`,
  "/v1.34.3%2Bk3s1/k3s-arm64": "damaged on the way",
  "/v1.34.3%2Bk3s1/sha256sum-arm64.txt": `${sha256(NEW_K3S)}  k3s-arm64\n${sha256("images")}  images.tar\n`,
  "/install.sh": 'echo "install.sh $INSTALL_RKE2_TYPE $INSTALL_RKE2_VERSION" >> "$PATH/log"',
};
const server = createServer(({ url = "" }, reply) =>
  reply.writeHead(downloads[url] ? 200 : 404).end(downloads[url]),
);
beforeAll(() => new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve)));
afterAll(() => void server.close());

interface Host {
  programs?: Record<string, string>;
  role?: "first" | "control";
  version?: string;
}

function prepare({ programs, role, version }: Host, target: string): Manifest {
  const folder = temporaryFolder();
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  for (const [name, script] of Object.entries({ ...standIns, ...programs }))
    writeFileSync(join(folder, name), `#!/bin/sh\necho "${name} $*" >> "${folder}/log"\n${script}\n`, {
      mode: 0o755,
    });
  symlinkSync("/bin/sh", join(folder, "sh"));
  writeFileSync(join(folder, "repository"), "deb https://packages.example/core:/stable:/v1.33/deb/ /\n");
  return {
    folder,
    slipway_node: { control_plane: role !== undefined, first_control_plane: role === "first" },
    slipway_target_version: version ?? target,
    slipway_become: false,
    slipway_kubeadm_repository: join(folder, "repository"),
    slipway_reboot_command: join(folder, "reboot"),
    slipway_k3s_binary: join(folder, "k3s"),
    slipway_k3s_releases: origin,
    slipway_rke2_installer: `${origin}/install.sh`,
  };
}

async function runRecipe(
  recipe: string,
  target: string,
  given: Record<string, Host>,
  vars: Record<string, Manifest> = {},
) {
  const hosts = Object.fromEntries(
    Object.entries(given).map(([name, host]) => [name, { ...prepare(host, target), ...vars[name] }]),
  );
  const tasks = [
    {
      shell:
        'test "$PATH" = "{{ folder }}" && test "$(command -v systemctl)" = "{{ folder }}/systemctl" && systemctl show',
    },
    { include_tasks: join(ROOT, "roles/node_upgrade/tasks/recipes", recipe) },
  ];
  const play = { hosts: "nodes", gather_facts: false, environment: { PATH: "{{ folder }}" }, tasks };
  const { output, recap } = await runPlaybook({ playbook: [play], hosts });
  const file = (host: string, name: string) => {
    const path = join(hosts[host]!.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  };
  const isQuestion = (line: string) => /^$|^systemctl show|^uname|--version$/.test(line);
  const commands = (host: string) =>
    file(host, "log")
      .split("\n")
      .filter((line) => !isQuestion(line));
  return { output, file, commands, failed: Object.keys(given).filter((host) => recap[host]?.failed !== 0) };
}

describe.concurrent("the recipe", () => {
  test("os_patch installs the updates, and then asks for a reboot", async () => {
    const { commands, failed, output } = await runRecipe(
      "os_patch.yml",
      "",
      { debian: { programs: apt }, fedora: { programs: { dnf: "" } }, other: {} },
      { fedora: { slipway_reboot: false } },
    );

    expect(commands("debian")).toEqual([
      "apt-get update",
      "apt-get dist-upgrade -y -o Dpkg::Options::=--force-confold",
    ]);
    expect(output).toMatch(/debian.*would reboot the control node/);
    expect(commands("fedora")).toEqual(["dnf upgrade -y"]);
    expect(output).toContain("needs apt-get, dnf or yum");
    expect(failed, output).toEqual(["debian", "other"]);
  });

  test("kubeadm upgrades kubeadm, the node's components and the kubelet, in that order", async () => {
    const { commands, failed, file, output } = await runRecipe("kubeadm.yml", "v1.34.3", {
      first: { role: "first", programs: apt },
      second: { role: "control", programs: { dnf: "echo dnf5 version 5.2" } },
      worker: { programs: { yum: "" } },
      missing: { programs: { "apt-get": '[ "$1" != install ]' } },
      vague: { programs: apt, version: "1.34" },
    });

    const install = "apt-get install -y -o Dpkg::Options::=--force-confold";
    const restart = ["systemctl daemon-reload", "systemctl restart kubelet"];
    expect(failed, output).toEqual(["missing", "vague"]);
    expect(file("first", "repository")).toContain("stable:/v1.34/deb");
    expect(commands("first")).toEqual([
      "apt-get update",
      "apt-mark unhold kubeadm",
      `${install} kubeadm=1.34.3-*`,
      "apt-mark hold kubeadm",
      "kubeadm version -o short",
      "kubeadm upgrade plan v1.34.3",
      "kubeadm upgrade apply --yes v1.34.3",
      "apt-mark unhold kubelet kubectl",
      `${install} kubelet=1.34.3-* kubectl=1.34.3-*`,
      "apt-mark hold kubelet kubectl",
      ...restart,
    ]);
    expect(commands("second")).toEqual([
      "dnf clean expire-cache",
      "dnf install -y kubeadm-1.34.3-* --setopt=disable_excludes=kubernetes",
      "kubeadm version -o short",
      "kubeadm upgrade node",
      "dnf install -y kubelet-1.34.3-* kubectl-1.34.3-* --setopt=disable_excludes=kubernetes",
      ...restart,
    ]);
    expect(commands("worker")).toContain("yum install -y kubeadm-1.34.3-* --disableexcludes=kubernetes");
    expect(commands("missing").slice(-2)).toEqual([`${install} kubeadm=1.34.3-*`, "apt-mark hold kubeadm"]);
    expect(commands("vague")).toEqual([]);
  });

  test("k3s replaces the binary only if its checksum holds, and restarts the right unit", async () => {
    const { commands, failed, file, output } = await runRecipe("k3s.yml", "v1.34.3+k3s1", {
      server: { role: "first" },
      agent: {},
      damaged: { programs: { uname: "echo aarch64" } },
      vague: { version: "v1.34.3" },
    });

    expect(failed, output).toEqual(["damaged", "vague"]);
    expect(file("server", "k3s")).toBe(NEW_K3S);
    expect(["server", "agent", "damaged"].map(commands)).toEqual([
      ["systemctl restart k3s"],
      ["systemctl restart k3s-agent"],
      [],
    ]);
    expect(file("damaged", "k3s")).toContain("#!/bin/sh");
  });

  test("rke2 runs the install script, and restarts a server as a server", async () => {
    const enabled = `${standIns.systemctl}; [ "$1" != show ] || echo UnitFileState=enabled`;
    const { commands, failed, output } = await runRecipe("rke2.yml", "1.34.3+rke2r1", {
      etcd: { programs: { systemctl: enabled } },
      agent: {},
    });

    expect(failed, output).toEqual([]);
    expect(["etcd", "agent"].map(commands)).toEqual(
      ["server", "agent"].map((type) => [
        `install.sh ${type} v1.34.3+rke2r1`,
        "systemctl daemon-reload",
        `systemctl restart rke2-${type}`,
      ]),
    );
  });
});
