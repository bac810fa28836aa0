import { describe, expect, test } from "vitest";
import { NO_APT } from "./support/apt-host.ts";
import { Host, NO_LINUX } from "./support/host.ts";
import {
  KUBEADM_VERSION,
  KUBERNETES,
  kubeadmHost,
  manifestOf,
  packagesAt,
  repositoryOf,
} from "./support/kubeadm-host.ts";
import { Mirror } from "./support/mirror.ts";
import { signingKey } from "./support/openpgp.ts";
import { CONTROL, failuresOf, FIRST, like, node, runRecipe } from "./support/play.ts";

const mirror = await Mirror.start();
const vars = { slipway_target_version: "v1.34.3", slipway_etcd_backup: false };
const SOURCES = "etc/apt/sources.list.d";

function host(options?: { file?: string; folder?: string }) {
  mirror.publish(repositoryOf("1.34.3"), packagesAt("1.34.3"));
  return kubeadmHost(mirror, "1.33.5", options);
}

describe.skipIf(NO_APT)("kubeadm with real apt and dpkg", () => {
  test("the preflight names what would fail after the drain, and changes nothing", async () => {
    const expired = signingKey({ expired: true });
    mirror.publish(repositoryOf("1.34.3", "/expired"), packagesAt("1.34.3"), expired);
    mirror.publish(repositoryOf("1.34.3", "/forged"), packagesAt("1.34.3"), signingKey());
    mirror.down.add("/down/");
    const hosts = {
      fine: host().source("other.list", `${mirror.url}/down/other/`),
      deb822: host({ file: "k8s.sources" }),
      unreleased: host().set({ slipway_target_version: "v1.34.99" }),
      expired: host({ folder: "/expired" }).write("key.gpg", expired.keyring),
      forged: host({ folder: "/forged" }),
      down: host({ folder: "/down" }),
      commented: host().write(
        `${SOURCES}/kubernetes.list`,
        `# deb ${mirror.url}${repositoryOf("1.33.5")} /\n`,
      ),
      full: host().set({ slipway_free_space: 2 ** 30 }),
      skipping: host().set({ slipway_node: node({ kubelet_version: "v1.32.9" }) }),
      vague: new Host().set({ slipway_target_version: "1.34" }),
      both: host().set({ slipway_kubeadm_config: "upgrade.yaml", slipway_kubeadm_patches: "patches" }),
      initFile: host().write("init.yaml", "kind: ClusterConfiguration\n"),
    };
    hosts.initFile.set({ slipway_kubeadm_config: hosts.initFile.path("init.yaml") });
    const contents = () => Object.values(hosts).map((one) => one.contents());
    const before = contents();

    const outcomes = await runRecipe("kubeadm", hosts, { stages: ["preflight"], check: true, vars });

    expect(failuresOf(outcomes)).toEqual({
      unreleased: like(/packages of 1.34.99 cannot be installed.*not found/),
      expired: like(/cannot be installed.*fetch its Release.key again/),
      forged: like(/cannot be installed.*not signed/),
      down: like(/cannot be installed.*Failed to fetch/),
      commented: like(/No .list, .sources or .repo file names a repository/),
      full: like(/MiB free, and needs/),
      skipping: like(/would skip a minor version. Upgrade to 1.33 first/),
      vague: like(/with its patch level/),
      both: like(/--config or --patches, not both/),
      initFile: like(/has no UpgradeConfiguration/),
    });
    expect(outcomes.fine.warnings).toEqual([]);
    expect(contents()).toEqual(before);
  });

  test("it downloads and plans before the drain, and then upgrades the components and the kubelet", async () => {
    const criO = `deb ${mirror.url}/addons:/cri-o:/stable:/v1.33/deb/ /\n`;
    const hosts = {
      first: host()
        .set(FIRST)
        .write(
          "etc/kubernetes/manifests/kube-apiserver.yaml",
          manifestOf("kube-apiserver", "mirror.example/k8s/kube-apiserver:v1.33.5"),
        )
        .write("patches/etcd.yaml"),
      worker: host({ file: "k8s.sources" })
        .write(`${SOURCES}/cri-o.list`, criO)
        .write("upgrade.yaml", "kind: UpgradeConfiguration"),
      refused: host()
        .set(FIRST)
        .program("kubeadm", `${KUBEADM_VERSION}\n[ "$2" != plan ] || { echo unhealthy >&2; exit 1; }`),
    };
    const { first, worker, refused } = hosts;
    first.set({ slipway_kubeadm_patches: first.path("patches") });
    worker.set({ slipway_kubeadm_config: worker.path("upgrade.yaml") });
    worker.write(`${SOURCES}/k8s.sources`, worker.read(`${SOURCES}/k8s.sources`)!.replaceAll("\n", "\r\n"));

    const outcomes = await runRecipe("kubeadm", hosts, { vars });

    expect(failuresOf(outcomes)).toEqual({ refused: "prepare: unhealthy" });
    expect(refused.versionOf("kubelet")).toBe("1.33.5-1.1");
    expect(
      first.calls(
        /kubeadm (config|upgrade)|systemctl (restart|daemon)|^(prepare|upgrade): apt-get install .*kubelet/,
      ),
    ).toEqual([
      like(/^prepare: apt-get install .*--download-only kubeadm=1.34.3-\* kubelet=/),
      "prepare: kubeadm config images pull --kubernetes-version v1.34.3 --image-repository mirror.example/k8s",
      "prepare: kubeadm upgrade plan v1.34.3",
      "upgrade: kubeadm upgrade apply --yes v1.34.3 --ignore-preflight-errors=CreateJob --patches /patches",
      like(/^upgrade: apt-get install .* kubelet=1.34.3-\* kubectl=1.34.3-\*/),
      "upgrade: systemctl daemon-reload",
      "upgrade: systemctl restart --no-block kubelet",
    ]);
    expect(worker.calls(/kubeadm (config|upgrade)/)).toEqual([
      "upgrade: kubeadm upgrade node --config /upgrade.yaml",
    ]);
    expect(worker.read(`${SOURCES}/cri-o.list`)).toBe(criO);
    for (const done of [first, worker]) {
      expect(KUBERNETES.map((name) => done.versionOf(name))).toEqual(Array(3).fill("1.34.3-1.1"));
      expect(done.call("apt-mark", "showhold")).toBe("kubeadm\nkubectl\nkubelet\n");
    }
  });

  test("included alone it does prepare's work, fails where it rewrites nothing, and keeps holds after a failure", async () => {
    const hosts = { first: host().set(FIRST), wrongFile: host().write("other.list"), broken: host() };
    hosts.wrongFile.set({ slipway_kubeadm_repository: hosts.wrongFile.path("other.list") });
    hosts.broken.write("etc/apt/apt.conf.d/fault", 'DPkg::Pre-Install-Pkgs {"echo disk full >&2; exit 1";};');

    const outcomes = await runRecipe("kubeadm", hosts, { stages: ["upgrade"], vars });

    expect(failuresOf(outcomes)).toEqual({
      wrongFile: like(/other.list does not name a repository/),
      broken: like(/disk full/),
    });
    expect(hosts.first.calls(/kubeadm upgrade/)).toEqual([like(/ plan /), like(/ apply /)]);
    expect(hosts.broken.calls(/apt-(get|mark)/).at(-1)).toBe("upgrade: apt-mark hold kubeadm");
    expect(hosts.broken.call("apt-mark", "showhold")).toContain("kubeadm");
  });
});

test.skipIf(NO_LINUX)(
  "kubeadm with stand-ins for dnf5 and yum lifts the excludes of the repository's own id",
  async () => {
    const repository = (minor: string) =>
      `[k8s]\nbaseurl=${mirror.url}/core:/stable:/v${minor}/rpm/\ngpgkey=${mirror.url}/core:/stable:/v${minor}/rpm/key\n`;
    const redHat = (program: string, script: string) =>
      new Host()
        .program(program, script)
        .program("kubeadm", "echo v1.34.3")
        .write("etc/yum.repos.d/k8s.repo", repository("1.33"));
    const hosts = {
      dnf5: redHat("dnf", "echo dnf5 version 5.2").set(CONTROL),
      yum: redHat("yum", "").write("restart", "failing"),
      missing: redHat("dnf", 'case "$*" in list*kubelet*) exit 1 ;; esac'),
    };

    const outcomes = await runRecipe("kubeadm", hosts, { vars });

    expect(failuresOf(outcomes)).toEqual({
      yum: like(/^upgrade: kubelet failed after its restart/),
      missing: like(/^preflight: .*kubelet was not found/),
    });
    expect(hosts.dnf5.read("etc/yum.repos.d/k8s.repo")).toBe(repository("1.34"));
    expect(hosts.dnf5.calls(/^upgrade: (dnf install|kubeadm upgrade)/)).toEqual([
      "upgrade: dnf install -y kubeadm-1.34.3-* --setopt=disable_excludes=k8s",
      "upgrade: kubeadm upgrade node",
      "upgrade: dnf install -y kubelet-1.34.3-* kubectl-1.34.3-* --setopt=disable_excludes=k8s",
    ]);
    expect(hosts.yum.calls(/yum install/)).toContain(
      "upgrade: yum install -y kubeadm-1.34.3-* --disableexcludes=k8s",
    );
  },
);
