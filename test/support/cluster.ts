import { readFileSync } from "node:fs";
import type { Manifest } from "../sandbox/api.ts";
import { issueCertificate, type KeyPair } from "../sandbox/certificates.ts";
import { bootIdPath, kubeletFilePath } from "../sandbox/info.ts";
import { kubeconfigOf } from "../sandbox/kubeconfig.ts";
import { waitFor } from "../sandbox/wait.ts";
import { AuditLog } from "./audit.ts";
import { cleanUp } from "./clean-up.ts";
import { Fixtures } from "./fixtures.ts";
import { run, temporaryFile, temporaryFolder, type RunOptions, type Running } from "./process.ts";
import { FaultProxy, type ProxyOptions } from "./proxy.ts";
import { runCli, runModule, runPlaybook, type ModuleOptions, type PlaybookOptions } from "./runners.ts";
import { Watcher } from "./watcher.ts";
import { startEvictionWebhook, type Judge, type Webhook } from "./webhook.ts";

export interface Account {
  user: string;
  token: string;
  kubeconfig: string;
}

const freeTesters = Array.from({ length: 64 }, (_, index) => `tester-${index}`);

/** One test's hold on the sandbox: its fixtures, its user, and the product run as that user. */
export class Cluster extends Fixtures {
  /** The user under test, who may do anything and is audited. */
  readonly user = this.shared ? freeTesters.shift()! : "tester";
  readonly token = this.sandbox.testerTokens[this.user]!;
  readonly kubeconfig = this.writeKubeconfig();
  /** In a shared cluster, only the requests of this test's user and accounts. */
  readonly audit = new AuditLog((user) => !this.shared || user === this.user || user.includes(this.id));
  /** The minor version of Kubernetes, such as 34. */
  readonly minor = Number(this.sandbox.version.split(".")[1]);
  private readonly closers: (() => unknown)[] = [];

  static async open({ shared = false } = {}): Promise<Cluster> {
    const cluster = new Cluster(shared);
    await cluster.addNamespace(cluster.namespace);
    return cluster;
  }

  /** Runs before the clean-up, the latest first. */
  onClose(close: () => unknown): void {
    this.closers.push(close);
  }

  async close(): Promise<void> {
    const closed = await Promise.allSettled(this.closers.reverse().map(async (close) => close()));
    await cleanUp(this, this.created).finally(() => this.api.close());
    if (this.shared) freeTesters.push(this.user);
    for (const outcome of closed) if (outcome.status === "rejected") throw outcome.reason;
  }

  runModule(name: string, args: Manifest, options?: ModuleOptions) {
    return this.own(runModule(name, args, this.connected(options)));
  }

  runCli(args: string[], options?: RunOptions) {
    return this.own(runCli(args, this.connected(options)));
  }

  /** The inventory holds this test's nodes, unless `hosts` is given. */
  runPlaybook(options: PlaybookOptions = {}) {
    const hosts = options.hosts ?? this.hosts();
    const vars = { slipway_hosts: "nodes", slipway_kubeconfig: this.kubeconfig, ...options.vars };
    return this.own(runPlaybook({ ...this.connected(options), hosts, vars }));
  }

  /** Runs as the user under test, in the test's namespace only if told so. It does not throw on failure. */
  kubectl(args: string[], options?: RunOptions): Running {
    return this.own(run("kubectl", args, this.connected(options)));
  }

  hosts(): Record<string, Manifest> {
    return Object.fromEntries(this.nodeNames.map((node) => [node, this.hostVars(node)]));
  }

  hostVars(node: string): Manifest {
    return {
      slipway_mountinfo_path: this.mountinfoPath(node),
      slipway_boot_id_path: bootIdPath(this.sandbox.folder, node),
      sandbox_kubelet_file: kubeletFilePath(this.sandbox.folder, node),
    };
  }

  /** Writes a kubeconfig, by default with the sandbox's server and the user under test. */
  writeKubeconfig({ server = this.sandbox.server, user = { token: this.token } as Manifest } = {}): string {
    return temporaryFile("kubeconfig", kubeconfigOf({ server, caFile: this.sandbox.authority.cert, user }));
  }

  /** A service account that has these ClusterRole rules and nothing more. */
  async account(rules: Manifest[]): Promise<Account> {
    const name = this.unique(this.next("account"));
    const user = `system:serviceaccount:${this.namespace}:${name}`;
    const account = await this.create({ kind: "ServiceAccount", metadata: { name } });
    await this.create({ kind: "ClusterRole", metadata: { name }, rules });
    await this.create({
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name, namespace: this.namespace }],
    });
    const { token } = (await this.api.post(`${this.pathOf(account)}/token`, { spec: {} })).status;
    const rule = rules.find(({ resources }) => resources);
    if (rule) await waitFor("the role to take effect", () => this.allows(user, rule));
    return { user, token, kubeconfig: this.writeKubeconfig({ user: { token } }) };
  }

  /** A client certificate. Its user may do anything, unless given other groups. */
  clientCertificate(groups = ["testers"]): KeyPair & Omit<Account, "token"> {
    const user = this.unique(this.next("holder"));
    const pair = issueCertificate(temporaryFolder(), this.sandbox.authority, { name: user, groups });
    const entry = {
      "client-certificate-data": readFileSync(pair.cert, "base64"),
      "client-key-data": readFileSync(pair.key, "base64"),
    };
    return { ...pair, user, kubeconfig: this.writeKubeconfig({ user: entry }) };
  }

  async proxy(options?: ProxyOptions): Promise<FaultProxy> {
    const proxy = await FaultProxy.start(options);
    proxy.kubeconfig = this.writeKubeconfig({ server: proxy.url });
    this.closers.push(() => proxy.close());
    return proxy;
  }

  async evictionWebhook(judge: Judge): Promise<Webhook> {
    const webhook = await startEvictionWebhook(this, judge, this.unique(this.next("webhook")));
    this.closers.push(() => webhook.close());
    return webhook;
  }

  /** Start it after the budgets exist. */
  async watch(): Promise<Watcher> {
    const watcher = await Watcher.start(this);
    this.closers.push(() => watcher.stop());
    return watcher;
  }

  private async allows(
    user: string,
    { apiGroups, resources, verbs, resourceNames }: Manifest,
  ): Promise<boolean> {
    const [resource, subresource] = resources[0].split("/");
    const resourceAttributes = {
      group: apiGroups[0],
      resource,
      subresource,
      verb: verbs[0],
      name: resourceNames?.[0],
    };
    const review = { spec: { user, resourceAttributes } };
    return (await this.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)).status.allowed;
  }

  private connected<Options extends RunOptions>(options: Options | undefined): Options {
    return { ...options, env: { KUBECONFIG: this.kubeconfig, ...options?.env } } as Options;
  }

  private own<Outcome>(running: Running<Outcome>): Running<Outcome> {
    this.closers.push(() => running.kill());
    return running;
  }
}
