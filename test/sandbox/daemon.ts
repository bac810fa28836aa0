// The sandbox's one process of our own: it holds the lock, supervises the control plane, plays every
// kubelet, and takes orders over loopback HTTP. It leads a process group, which ends when it does.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { ControlPlane } from "./control-plane.ts";
import { KubeProxy } from "./kube-proxy.ts";
import { Kubelet } from "./kubelet/kubelet.ts";
import { takeLock } from "./lock.ts";
import { StackedEtcd } from "./stacked-etcd.ts";

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** A shell outside our group waits for our end of its pipe to close, which even SIGKILL brings about. */
function cleanUpOnExit(folder: string): void {
  const script = 'read _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }';
  spawn("/bin/sh", ["-c", script, "sh", String(process.pid), folder], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
}

/** `POST /SECRET/TARGET/METHOD`, with the arguments as a JSON array. */
async function serve(secret: string, targets: Record<string, object>): Promise<string> {
  const obey = async (url: string, args: Promise<unknown>): Promise<unknown> => {
    const [, given, target = "", method = ""] = url.split("/");
    if (given !== secret) throw new Error("not this sandbox's control URL");
    return (targets[target] as Methods)[method]!(...((await args) as unknown[]));
  };
  const server = createServer((request, response) => {
    obey(
      request.url!,
      json(request).catch(() => []),
    ).then(
      (result) => response.end(JSON.stringify(result ?? null)),
      (error) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`;
}

process.on("disconnect", () => process.exit());
if (!process.connected) process.exit();
try {
  await takeLock("sandbox");
  const folder = mkdtempSync(join(tmpdir(), "slipway-sandbox-"));
  cleanUpOnExit(folder);
  const controlPlane = await ControlPlane.start(folder);
  const kubelet = await Kubelet.start(controlPlane.api, folder, controlPlane.info.version);
  const stackedEtcd = new StackedEtcd(controlPlane, kubelet);
  const kubeProxy = new KubeProxy(controlPlane.api, kubelet);
  const controlUrl = await serve(crypto.randomUUID(), { controlPlane, kubelet, kubeProxy, stackedEtcd });
  process.send!({ info: { ...controlPlane.info, controlUrl } });
} catch (error) {
  process.send!({ error: (error as Error).message }, () => process.exit(1));
}
