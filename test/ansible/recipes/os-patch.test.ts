import { describe, expect, test } from "vitest";
import { waitFor } from "../../sandbox/wait.ts";
import { AptHost, NO_APT } from "./support/apt-host.ts";
import { Host, NO_LINUX } from "./support/host.ts";
import { Mirror, type Packages } from "./support/mirror.ts";
import { signingKey } from "./support/openpgp.ts";
import { confined, failuresOf, like, runRecipe } from "./support/play.ts";

const mirror = await Mirror.start();
let repositories = 0;

/** Ansible refuses to reboot over a local connection, which shows that the recipe asked for it. */
const REBOOTS = like(/^upgrade: .*would reboot the control node/);
const SPARING = { slipway_skip_patched: true, slipway_reboot: "if_needed" };

function debian(installed: Packages, offered = installed, path = `/os${++repositories}/`) {
  const host = new AptHost(installed, mirror.key).source("os.list", mirror.publish(path, offered));
  return host.write("etc/kernel/postinst.d/unattended-upgrades");
}
const outdated = (path?: string) => debian({ tool: "1" }, { tool: "2" }, path);

describe.skipIf(NO_APT)("os_patch with real apt and dpkg", () => {
  test("the preflight says who needs patching and who cannot be patched, and changes nothing", async () => {
    const unflagged = () =>
      new AptHost({ tool: "1" }, mirror.key).source("os.sources", mirror.publish("/bare/", { tool: "1" }));
    const hosts = {
      current: debian({ tool: "1" }),
      behind: outdated(),
      held: debian({ kubelet: "1" }, { kubelet: "2" }).hold("kubelet"),
      unheld: debian({ kubelet: "1" }, { kubelet: "2" }),
      flagged: debian({ tool: "1" }).write("run/reboot-required"),
      unknown: unflagged(),
      kernel: debian({ tool: "1" }).program("needrestart", "echo NEEDRESTART-KSTA: 3"),
      asked: unflagged().program("needrestart", "echo NEEDRESTART-KSTA: 1; echo NEEDRESTART-UCSTA: 1"),
      microcode: unflagged().program("needrestart", "echo NEEDRESTART-KSTA: 1; echo NEEDRESTART-UCSTA: 2"),
      down: outdated("/down/"),
      forged: outdated("/forged/"),
      typo: outdated().set({ slipway_reboot: "if-needed" }),
    };
    hosts.behind.write(
      "etc/apt/apt.conf.d/hook",
      `APT::Update::Post-Invoke {": >${hosts.behind.path("hook")}";};`,
    );
    await Promise.all([hosts.down.refresh(), hosts.forged.refresh()]);
    mirror.down.add("/down/");
    mirror.publish("/forged/", { tool: "3" }, signingKey());
    expect((await hosts.down.refresh()).status, "apt-get alone calls this a success").toBe(0);
    const contents = () => Object.values(hosts).map((host) => host.contents());
    const before = contents();

    const outcomes = await runRecipe("os_patch", hosts, {
      stages: ["preflight"],
      check: true,
      vars: SPARING,
    });

    expect(failuresOf(outcomes)).toEqual({
      down: like(/Failed to fetch .*\/down\//),
      forged: like(/signature|not signed/),
      typo: like(/slipway_reboot must be true, false or if_needed/),
    });
    const leftOut = Object.entries(outcomes).filter(([, { needed }]) => !needed);
    expect(leftOut.map(([name]) => name).sort()).toEqual(["asked", "current", "held", "unheld"]);
    expect(Object.values(outcomes).flatMap(({ warnings }) => warnings)).toEqual(outcomes.unheld.warnings);
    expect(outcomes.unheld.warnings).toEqual([like(/leaves alone kubelet,/)]);
    expect(contents()).toEqual(before);
  });

  test("it installs what prepare downloaded, keeps holds and the kubelet, and reboots always or where needed", async () => {
    const hosts = {
      current: debian({ tool: "1" }),
      sparing: debian({ tool: "1", kubelet: "1" }, { tool: "2", kubelet: "2" }).hold("kubelet").set(SPARING),
      unheld: debian({ tool: "1", kubelet: "1" }, { tool: "2", kubelet: "2" }).set(SPARING),
      pinned: outdated()
        .write("etc/apt/preferences", "Package: tool\nPin: version 2\nPin-Priority: -1\n")
        .set({ slipway_reboot: false }),
      targeted: debian({ kubelet: "1" }, { kubelet: "2" }).set({
        slipway_target_version: "1.34",
        slipway_reboot: false,
      }),
      microcode: debian({ "intel-microcode": "1" }, { "intel-microcode": "2" }).set(SPARING),
      runtime: debian({ containerd: "1" }, { containerd: "2" }).set(SPARING),
      never: outdated().write("run/reboot-required").set({ slipway_reboot: false }),
    };

    const outcomes = await runRecipe("os_patch", hosts);

    expect(failuresOf(outcomes)).toEqual({ current: REBOOTS, runtime: REBOOTS, microcode: REBOOTS });
    expect(["tool", "kubelet"].map((name) => hosts.unheld.versionOf(name))).toEqual(["2", "1"]);
    expect(hosts.unheld.call("apt-mark", "showhold")).toBe("");
    expect([hosts.pinned.versionOf("tool"), hosts.targeted.versionOf("kubelet")]).toEqual(["1", "2"]);
    expect(["tool", "kubelet"].map((name) => hosts.sparing.versionOf(name))).toEqual(["2", "1"]);
    expect([hosts.runtime.versionOf("containerd"), hosts.never.versionOf("tool")]).toEqual(["2", "2"]);
    expect(hosts.never.calls(/^(prepare|upgrade): apt-get (update|dist-upgrade -y)/)).toEqual([
      like(/^prepare: apt-get update/),
      like(/^prepare: apt-get dist-upgrade -y --download-only/),
      like(/^upgrade: apt-get dist-upgrade -y -o Dpkg::Options::=--force-confold/),
    ]);
  });

  test("included alone, it waits for each lock until its deadline, and fails if a repository is down", async () => {
    const hosts = {
      patient: outdated(),
      stuck: outdated().set({ slipway_package_lock_timeout: 1 }),
      down: outdated("/gone/"),
    };
    mirror.down.add("/gone/");
    const [lists, dpkg, stuck] = await Promise.all([
      hosts.patient.lock("var/lib/apt/lists/lock"),
      hosts.patient.lock("var/lib/dpkg/lock-frontend"),
      hosts.stuck.lock("var/lib/dpkg/lock-frontend"),
    ]);
    const retried = (call: RegExp) =>
      waitFor(`a second ${call}`, () => hosts.patient.calls(call).length > 1, { timeoutMs: 120_000 });

    const [outcomes] = await Promise.all([
      runRecipe("os_patch", hosts, { stages: ["upgrade"], vars: { slipway_reboot: false } }).finally(stuck),
      retried(/apt-get update/)
        .finally(lists)
        .then(() => retried(/apt-get dist-upgrade/))
        .finally(dpkg),
    ]);

    expect(failuresOf(outcomes)).toEqual({
      stuck: like(/lock is still held after 1 s/),
      down: like(/Failed to fetch/),
    });
    expect(Object.values(hosts).map((host) => host.versionOf("tool"))).toEqual(["2", "1", "1"]);
  });
});

describe.skipIf(NO_LINUX)("os_patch with stand-ins", () => {
  const fedora = (check: string, restarting: string) =>
    new Host().program("dnf", `case $1 in check-update) ${check} ;; needs-restarting) ${restarting} ;; esac`);

  test("dnf's exit status 1 is an error or a reboot, and never a reason to skip", async () => {
    const hosts = {
      current: fedora("exit 0", "exit 0"),
      behind: fedora("printf '\\nrke2-server.x86_64 1.33.6~rke2r1 rancher\\n'; exit 100", "exit 0"),
      plain: fedora("echo 'vim.x86_64 9.1 base'; exit 100", "exit 0"),
      noPlugin: fedora("exit 0", "echo 'No such command' >&2; exit 1"),
      down: fedora("echo 'Failed to download metadata' >&2; exit 1", "exit 0"),
      other: new Host(),
    };

    const outcomes = await runRecipe("os_patch", hosts, { vars: SPARING });

    expect(failuresOf(outcomes)).toEqual({
      noPlugin: REBOOTS,
      down: like(/^preflight: Failed to download metadata/),
      other: like(/^preflight: .*needs apt-get, dnf or yum/),
    });
    expect([outcomes.current.needed, outcomes.behind.needed]).toEqual([false, false]);
    expect(outcomes.behind.warnings).toEqual([like(/leaves alone rke2-server,/)]);
    expect(hosts.plain.calls(/dnf upgrade/)).toEqual([
      like(/^prepare: dnf upgrade -y --downloadonly --exclude=kubelet,/),
      "upgrade: dnf upgrade -y --exclude=kubelet,kubeadm,k3s,rke2-common,rke2-server,rke2-agent",
    ]);
  });

  test("a task that escapes its host's PATH fails the test", async () => {
    const play = { hosts: "nodes", gather_facts: false, tasks: [{ raw: "needrestart --version" }] };
    await expect(confined({ host: new Host() }, { playbook: [play] })).rejects.toThrow("left their host");
  });
});
