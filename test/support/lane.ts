import { test as base } from "vitest";
import type { Manifest } from "../sandbox/api.ts";
import { Cluster } from "./cluster.ts";
import { laneProxy } from "./lanes.ts";
import { refine } from "./process.ts";
import type { FaultProxy } from "./proxy.ts";

const WITH_NAMESPACE = ["status", "pause", "resume", "skip", "abort", "history", "report", "plan"];

/**
 * A shared cluster that a test of a whole roll can take for its own. The product sees only this lane, and keeps its
 * roll in the test's namespace. The test says node1 and kube-system as ever: the real names are put in on the way.
 * Watches are not translated, so `watch` is not for it, and `kubelet` needs `cluster.unique(node)`.
 */
class Lane extends Cluster {
  private door!: FaultProxy;

  static async enter(): Promise<Lane> {
    const lane = new Lane(true);
    await lane.addNamespace(lane.namespace);
    lane.door = await laneProxy(lane);
    const request = lane.api.request.bind(lane.api);
    const here = (value) =>
      JSON.parse(JSON.stringify(lane.real(value ?? null)).replaceAll("kube-system", lane.namespace));
    lane.api.request = async (method, path, body, type) =>
      lane.plain(await request(method, here(path), here(body) ?? undefined, type));
    return lane;
  }

  private real<T>(value: T): T {
    return JSON.parse(JSON.stringify(value).replace(/\bnode\d+\b(?!-t)/g, (name) => this.unique(name)));
  }

  private plain<T>(value: T): T {
    return JSON.parse(JSON.stringify(value).replace(new RegExp(`(node\\d+)-${this.id}`, "g"), "$1"));
  }

  override async node(spec = {}): Promise<string> {
    const name = await super.node(this.real(spec));
    return (this.nodeNames[this.nodeNames.indexOf(name)] = this.plain(name));
  }

  override list(kind: string, options = {}): Promise<Manifest[]> {
    return super.list(kind, kind === "Node" ? { labels: this.lane, ...options } : options);
  }

  override hostVars(node: string): Manifest {
    return { ...super.hostVars(this.real(node)), slipway_node_name: this.real(node) };
  }

  override runModule(name: string, args: Manifest, options?) {
    const own = { kubeconfig: this.door.kubeconfig, namespace: this.namespace, connect_timeout: 60 };
    return refine(super.runModule(name, { ...own, ...this.real(args) }, options), (result) =>
      this.plain(result),
    );
  }

  override runCli(args: string[], options?) {
    const own = [
      "--kubeconfig",
      this.door.kubeconfig,
      ...(WITH_NAMESPACE.includes(args[0]!) ? ["-n", this.namespace] : []),
    ];
    return refine(super.runCli([...this.real(args), ...own], options), (result) => ({
      ...this.plain(result),
      json: () => this.plain(result.json()),
    }));
  }

  override runPlaybook(options: Manifest = {}) {
    const vars = {
      slipway_kubeconfig: this.door.kubeconfig,
      slipway_namespace: this.namespace,
      ...options.vars,
    };
    return refine(super.runPlaybook({ ...options, vars }), (result) => this.plain(result));
  }

  override close(): Promise<void> {
    this.nodeNames.splice(0, Infinity, ...this.real(this.nodeNames));
    return super.close();
  }
}

/** As `test`, for a roll that runs beside others. Not for one that needs a short timeout to be long enough. */
export const inLane = base.extend<{ cluster: Cluster; proxy: FaultProxy }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
  cluster: async ({}, use) => {
    const lane = await Lane.enter();
    await use(lane);
    await lane.close();
  },
  proxy: async ({ cluster }, use) => use(await laneProxy(cluster)),
}).concurrent;
