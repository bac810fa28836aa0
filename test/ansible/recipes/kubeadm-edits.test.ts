import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { Host } from "./support/host.ts";
import { failuresOf, like, node, runRecipe } from "./support/play.ts";
import {
  apiVersion,
  CLUSTER_CONFIGURATION,
  initialise,
  NO_REAL_KUBEADM,
  withRealKubeadm,
} from "./support/real-kubeadm.ts";

const { kubernetesVersion: version } = CLUSTER_CONFIGURATION;
const PATCHES = "etc/kubernetes/patches";
const manifest = (name: string) => `etc/kubernetes/manifests/${name}.yaml`;

/** kubectl is a stand-in here. The test in sandbox/ reads the real ConfigMap. */
async function controlPlane(patched = false): Promise<Host> {
  const host = withRealKubeadm(new Host())
    .set({ slipway_node: node({ name: "one", control_plane: true, kubelet_version: version }) })
    .write("config-map", dump(CLUSTER_CONFIGURATION))
    .program("kubectl", 'cat "$ROOT/config-map"');
  if (patched) host.write(`${PATCHES}/etcd+merge.yaml`, "spec: {priority: 7}\n");
  await initialise(host, "one", [], patched ? { patches: { directory: `/${PATCHES}` } } : {});
  return host;
}

function edit(host: Host, name: string, from: string | RegExp, to: string): Host {
  const before = host.read(manifest(name))!;
  expect(before).toMatch(from);
  return host.write(manifest(name), before.replace(from, to));
}

const withSecret = (host: Host) =>
  edit(host, "kube-apiserver", "    - kube-apiserver\n", "$&    - --oidc-client-id=hunter2\n");

const SHARED = "kind: KubeletConfiguration\nmaxPods: 110\n";

const worker = (config: string) =>
  new Host()
    .write("var/lib/kubelet/config.yaml", `${config}resolvConf: /run/resolv.conf\nsyncFrequency: 0s\n`)
    .program("dnf", "")
    .program("kubeadm", "")
    .program("kubectl", `echo '${SHARED}'`);

test.skipIf(NO_REAL_KUBEADM)(
  "real kubeadm shows what its upgrade would undo, and nothing is written",
  async () => {
    const hosts = {
      untouched: await controlPlane(),
      resaved: edit(await controlPlane(), "kube-scheduler", /- (--leader-elect=true)\n/, '- "$1" # ours\r\n'),
      joined: edit(
        await controlPlane(),
        "etcd",
        /--initial-cluster=.*/,
        "$&,two=x\n    - --initial-cluster-state=existing",
      ),
      unnamed: await controlPlane(true),
      named: await controlPlane(true),
      configured: await controlPlane(true),
      halfConfigured: await controlPlane(true),
      givenUp: (await controlPlane(true)).set({ slipway_accept: ["Downtime", "HostNotReady:one/patches"] }),
      added: withSecret(await controlPlane()).set({ slipway_accept: "HostNotReady:etcd.yaml" }),
      accepted: withSecret(await controlPlane()).set({ slipway_accept: ["HostNotReady:kube-*"] }),
      changed: edit(await controlPlane(), "etcd", "cpu: 100m", "cpu: 2"),
      removed: edit(await controlPlane(), "kube-scheduler", /.*--bind-address.*\n/, ""),
      unknown: (await controlPlane()).program("kubectl", "echo 'connection refused' >&2; exit 1"),
      worker: worker(SHARED),
      cgroups: worker(`${SHARED}failCgroupV1: false\n`),
      workerPatched: worker(SHARED.replace("110", "77")).write(
        "p/kubeletconfiguration.json",
        '{"maxPods":77}',
      ),
    };
    hosts.named.set({ slipway_kubeadm_patches: hosts.named.path(PATCHES) });
    hosts.workerPatched.set({ slipway_kubeadm_patches: hosts.workerPatched.path("p") });
    const patches = { patches: { directory: `/${PATCHES}` } };
    for (const [host, parts] of [
      [hosts.configured, { apply: patches, node: patches }],
      [hosts.halfConfigured, { apply: patches }],
    ] as const)
      host
        .write("upgrade.yaml", dump({ apiVersion, kind: "UpgradeConfiguration", ...parts }, { noRefs: true }))
        .set({ slipway_kubeadm_config: host.path("upgrade.yaml") });
    const contents = () =>
      Object.values(hosts).map((host) => [
        host.read(manifest("etcd")) && host.contents("etc"),
        host.contents("var"),
      ]);
    const before = contents();
    const vars = {
      slipway_target_version: version,
      slipway_kubeadm_repository: "",
      slipway_etcd_backup: false,
    };

    const outcomes = await runRecipe("kubeadm", hosts, { stages: ["preflight"], check: true, vars });

    expect(failuresOf(outcomes)).toEqual({
      unnamed: like(/would undo the patches.*set slipway_kubeadm_patches.*add HostNotReady:patches to/),
      halfConfigured: like(/would undo the patches/),
      added: like(
        /edits to kube-apiserver.yaml: --oidc-client-id\. .*add HostNotReady:kube-apiserver.yaml to/,
      ),
      changed: like(/edits to etcd.yaml: cpu\./),
      removed: like(/edits to kube-scheduler.yaml: --bind-address\./),
      cgroups: like(/edits to the kubelet's config.yaml: failCgroupV1\./),
    });
    const warned = Object.entries(outcomes).filter(([, { warnings }]) => warnings.length > 0);
    expect(Object.fromEntries(warned.map(([name, { warnings }]) => [name, warnings]))).toEqual({
      givenUp: [like(/would undo the patches/)],
      accepted: [like(/--oidc-client-id/)],
      unknown: [like(/could not be checked for hand edits: connection refused/)],
    });
    expect(JSON.stringify(outcomes)).not.toContain("hunter2");
    expect(contents()).toEqual(before);
  },
);
