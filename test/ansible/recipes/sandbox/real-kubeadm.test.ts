import { readFileSync } from "node:fs";
import { kubernetesVersion, which } from "../../../sandbox/programs.ts";
import { expect, issueCertificate, test, type Cluster, type Manifest } from "../../../support/index.ts";
import { Host } from "../support/host.ts";
import { failuresOf, node, runRecipe } from "../support/play.ts";
import {
  ADVERTISED,
  apiVersion,
  initialise,
  NO_REAL_KUBEADM,
  withRealKubeadm,
} from "../support/real-kubeadm.ts";

const target = `v${kubernetesVersion()}`;

function kubeadmNode(cluster: Cluster, name: string, role: Manifest = {}): Host {
  const host = withRealKubeadm(new Host())
    .set({ slipway_node: node({ name, kubelet_version: target, ...role }) })
    .program("kubectl", `exec ${which("kubectl", cluster.sandbox.programFolders)} "$@"`);
  const kubeconfig = (user: Manifest) => {
    const authority = readFileSync(cluster.sandbox.authority.cert, "base64");
    return JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "it",
      contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
      clusters: [
        { name: "it", cluster: { server: cluster.sandbox.server, "certificate-authority-data": authority } },
      ],
      users: [{ name: "it", user }],
    });
  };
  const pair = issueCertificate(host.folder, cluster.sandbox.authority, {
    name: `system:node:${name}`,
    groups: ["system:nodes", "testers"],
  });
  const kubelet = {
    "client-certificate-data": readFileSync(pair.cert, "base64"),
    "client-key-data": readFileSync(pair.key, "base64"),
  };
  if (role.control_plane) host.write("etc/kubernetes/admin.conf", kubeconfig({ token: cluster.token }));
  return host
    .write("etc/kubernetes/kubelet.conf", kubeconfig(kubelet))
    .write(
      "var/lib/kubelet/config.yaml",
      "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
    )
    .write(
      "var/lib/kubelet/kubeadm-flags.env",
      'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///absent.sock"\n',
    )
    .write("patches/kubeletconfiguration+merge.yaml", "maxPods: 77\n");
}

/** What the kubelet of a control-plane node would add. */
async function addStaticPods(cluster: Cluster, name: string): Promise<void> {
  for (const component of ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"])
    await cluster.mirrorPod({
      on: name,
      name: `${component}-${name}`,
      namespace: "kube-system",
      labels: { component, tier: "control-plane" },
      annotations: {
        "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": `${ADVERTISED}:6443`,
      },
      podSpec: {
        containers: [
          { name: component, image: `${component}:${component === "etcd" ? "3.5.21-0" : target}` },
        ],
      },
    });
}

test.skipIf(NO_REAL_KUBEADM)(
  "real kubeadm plans, dry-runs the first node and upgrades workers with their patches",
  async ({ cluster }) => {
    const annotations = { "kubeadm.alpha.kubernetes.io/cri-socket": "unix:///absent.sock" };
    // An upgrade removes that annotation, so each worker has a node of its own.
    const [one, two, three] = await Promise.all([
      cluster.node({ controlPlane: true, annotations }),
      cluster.node({ annotations }),
      cluster.node({ annotations }),
    ]);
    const first = () => kubeadmNode(cluster, one, { control_plane: true, first_control_plane: true });
    const hosts = {
      first: first(),
      configured: first(),
      worker: kubeadmNode(cluster, two),
      other: kubeadmNode(cluster, three),
    };
    for (const host of [hosts.first, hosts.configured])
      await initialise(host, one, ["certs all", "upload-config all"]);
    cluster.onClose(async () => {
      for (const config of ["kubeadm", "kubelet"])
        await cluster.delete(["ConfigMap", `${config}-config`, "kube-system"]);
    });
    await addStaticPods(cluster, one);
    for (const host of [hosts.first, hosts.worker])
      host.set({ slipway_kubeadm_patches: host.path("patches") });
    const patches = { patches: { directory: "/patches" } };
    for (const host of [hosts.configured, hosts.other])
      host
        .write(
          "upgrade.yaml",
          JSON.stringify({ apiVersion, kind: "UpgradeConfiguration", apply: patches, node: patches }),
        )
        .set({ slipway_kubeadm_config: host.path("upgrade.yaml") });
    const checked = new Set<string>();
    const finishHealthJobs = setInterval(async () => {
      for (const pod of await cluster.list("Pod", { namespace: "kube-system" })) {
        if (!pod.metadata.name.startsWith("upgrade-health-check") || checked.has(pod.metadata.name)) continue;
        checked.add(pod.metadata.name);
        await cluster.behave(pod, { finishes: { phase: "Succeeded" } });
      }
    }, 300);
    const vars = {
      slipway_target_version: target,
      slipway_kubeadm_repository: "",
      slipway_etcd_backup: false,
    };

    const outcomes = await runRecipe("kubeadm", hosts, { vars }).finally(() =>
      clearInterval(finishHealthJobs),
    );

    expect(failuresOf(outcomes)).toEqual({});
    expect(Object.values(outcomes).flatMap(({ warnings }) => warnings)).toEqual([]);
    expect(checked.size).toBe(2);
    for (const host of [hosts.first, hosts.configured]) {
      const said = host.read("../said");
      expect(said, "the pull gets as far as the container runtime").toMatch(/CRI|crictl/);
      expect(said).toMatch(/Applied patch .* to target "kubeletconfiguration"/);
      expect(said).toContain("Finished dryrunning successfully");
    }
    for (const host of [hosts.worker, hosts.other])
      expect(host.read("var/lib/kubelet/config.yaml")).toContain("maxPods: 77");
  },
);
