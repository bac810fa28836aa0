import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Api } from "./api.ts";
import { createAuthority, issueCertificate } from "./certificates.ts";
import { Etcd } from "./etcd.ts";
import { TESTERS_GROUP, type SandboxInfo } from "./info.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { freePorts, Processes } from "./processes.ts";
import { kubernetesPath, kubernetesVersion } from "./programs.ts";

const TESTERS = ["tester", "audit-marker", ...Array.from({ length: 64 }, (_, index) => `tester-${index}`)];

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", userGroups: ["system:masters"] },
    // An eviction can ask for a dry run in its body.
    { level: "Request", verbs: ["create", "update", "patch", "delete", "deletecollection"] },
    { level: "Metadata" },
  ],
};

/** etcd, kube-apiserver, kube-controller-manager and kube-scheduler, as plain processes on loopback. */
export class ControlPlane {
  readonly api: Api;
  readonly info: Omit<SandboxInfo, "controlUrl">;
  readonly etcd: Etcd;
  private readonly processes: Processes;
  private paused = false;

  static async start(folder: string): Promise<ControlPlane> {
    const [port] = await freePorts(1);
    const plane = new ControlPlane(folder, await kubernetesPath(), port!);
    await plane.etcd.addMember();
    await plane.startApiServer();
    await plane.api.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: TESTERS_GROUP },
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "Group", name: TESTERS_GROUP }],
    });
    return plane;
  }

  private constructor(folder: string, programFolders: string[], port: number) {
    const authority = createAuthority(folder);
    const altNames = ["IP:127.0.0.1", "DNS:localhost"];
    this.processes = new Processes(folder, programFolders);
    this.etcd = new Etcd(this.processes, folder);
    this.info = {
      folder,
      version: kubernetesVersion(),
      programFolders,
      server: `https://127.0.0.1:${port}`,
      authority,
      serving: issueCertificate(folder, authority, { name: "sandbox", altNames }),
      adminToken: randomUUID(),
      testerTokens: Object.fromEntries(TESTERS.map((name) => [name, randomUUID()])),
      auditLog: join(folder, "audit.log"),
    };
    this.api = new Api(this.info.server, authority.cert, this.info.adminToken);
  }

  async startApiServer(): Promise<void> {
    if (this.processes.has("kube-apiserver")) return;
    const { serving, adminToken, testerTokens } = this.info;
    const testers = Object.entries(testerTokens).map(
      ([name, token]) => `${token},${name},${name},${TESTERS_GROUP}`,
    );
    this.processes.launch("kube-apiserver", {
      "etcd-servers": this.etcd.members.map(({ client }) => client).join(),
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": new URL(this.info.server).port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.96.0.0/24",
      // No node has such an address, so the server never dials a kubelet.
      "kubelet-preferred-address-types": "ExternalDNS",
      "tls-cert-file": serving.cert,
      "tls-private-key-file": serving.key,
      "client-ca-file": this.info.authority.cert,
      "service-account-issuer": this.info.server,
      "service-account-key-file": serving.key,
      "service-account-signing-key-file": serving.key,
      "token-auth-file": this.write(
        "tokens.csv",
        [`${adminToken},admin,admin,system:masters`, ...testers].join("\n"),
      ),
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
      "audit-policy-file": this.write("audit-policy.json", JSON.stringify(AUDIT_POLICY)),
      "audit-log-path": this.info.auditLog,
      "audit-log-maxsize": 100_000,
      profiling: false,
    });
    await this.processes.awaitUp("kube-apiserver", () => this.api.get("/readyz"));
    await this.startControllers();
  }

  async stopApiServer(): Promise<void> {
    await this.processes.kill("kube-apiserver");
    // Left running, these would back off for up to 30 s, and that would spill into later tests.
    await Promise.all([
      this.processes.kill("kube-controller-manager"),
      this.processes.kill("kube-scheduler"),
    ]);
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  pauseControllers(): void {
    this.paused = true;
    this.processes.signal("kube-controller-manager", "SIGSTOP");
  }

  resumeControllers(): void {
    this.paused = false;
    this.processes.signal("kube-controller-manager", "SIGCONT");
  }

  private async startControllers(): Promise<void> {
    const { folder, server, authority, adminToken } = this.info;
    const access = { server, caFile: authority.cert, user: { token: adminToken } };
    const kubeconfig = writeKubeconfig(join(folder, "admin.kubeconfig"), access);
    const schedulerConfig = {
      apiVersion: "kubescheduler.config.k8s.io/v1",
      kind: "KubeSchedulerConfiguration",
      clientConnection: { kubeconfig, qps: 500, burst: 1000 },
      leaderElection: { leaderElect: false },
      podMaxBackoffSeconds: 1,
      // A preferred node outweighs every other score, which is how fixtures choose where a workload starts.
      profiles: [{ plugins: { score: { enabled: [{ name: "NodeAffinity", weight: 100 }] } } }],
    };
    this.processes.launch("kube-scheduler", {
      config: this.write("scheduler.json", JSON.stringify(schedulerConfig)),
      "secure-port": 0,
    });
    this.processes.launch("kube-controller-manager", {
      kubeconfig,
      "leader-elect": false,
      "secure-port": 0,
      "kube-api-qps": 500,
      "kube-api-burst": 1000,
      controllers: "*,-ttl,-root-ca-cert-publisher",
      "service-account-private-key-file": this.info.serving.key,
      "flex-volume-plugin-dir": join(folder, "flex"),
      "attach-detach-reconcile-sync-period": "5s",
      "pvclaimbinder-sync-period": "2s",
      // A full quota can miss that a pod has gone, and refuses its replacement until it is next counted.
      "resource-quota-sync-period": "2s",
      "node-monitor-period": "1s",
      "node-monitor-grace-period": "20s",
    });
    if (this.paused) this.pauseControllers();
    else await this.awaitControllers();
  }

  /** Neither program serves a health check here, so give each a little work and see it done. */
  private async awaitControllers(): Promise<void> {
    const pods = "/api/v1/namespaces/kube-public/pods";
    const budgets = "/apis/policy/v1/namespaces/kube-public/poddisruptionbudgets";
    const metadata = { name: `probe-${randomUUID()}` };
    const spec = { nodeSelector: { nowhere: "true" }, containers: [{ name: "probe", image: "probe" }] };
    await this.api.post(budgets, { metadata, spec: { minAvailable: 1 } });
    await this.api.post(pods, { metadata, spec });
    const statusIn = async (path: string) => (await this.api.get(`${path}/${metadata.name}`)).status;
    await this.processes.awaitUp(
      "kube-controller-manager",
      async () => (await statusIn(budgets)).observedGeneration,
    );
    await this.processes.awaitUp("kube-scheduler", async () => (await statusIn(pods)).conditions);
    await Promise.all([pods, budgets].map((path) => this.api.delete(`${path}/${metadata.name}`)));
  }

  private write(name: string, text: string): string {
    const path = join(this.info.folder, name);
    writeFileSync(path, text);
    return path;
  }
}
