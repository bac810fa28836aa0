import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { ControlPlane } from "./control-plane.ts";
import type { SandboxInfo } from "./info.ts";
import type { KubeProxy } from "./kube-proxy.ts";
import type { Kubelet } from "./kubelet/kubelet.ts";
import { kubernetesPath } from "./programs.ts";
import type { StackedEtcd } from "./stacked-etcd.ts";
import { waitFor } from "./wait.ts";

export interface Sandbox extends SandboxInfo {
  stop(): Promise<void>;
}

/** Starts a sandbox, after any other on this machine has ended. It ends with this process at the latest. */
export async function startSandbox(): Promise<Sandbox> {
  await kubernetesPath();
  const daemon = fork(fileURLToPath(new URL("daemon.ts", import.meta.url)), {
    execArgv: ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href],
    detached: true,
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const info = await new Promise<SandboxInfo>((resolve, reject) => {
    daemon.on("exit", (status) =>
      reject(new Error(`The sandbox ended with status ${status} while starting`)),
    );
    daemon.on("message", (message: { info?: SandboxInfo; error?: string }) =>
      message.info ? resolve(message.info) : reject(new Error(message.error)),
    );
  });
  process.env.SLIPWAY_SANDBOX = JSON.stringify(info);
  const stop = async (): Promise<void> => {
    delete process.env.SLIPWAY_SANDBOX;
    daemon.kill("SIGKILL");
    await waitFor("the sandbox to be cleared away", () => !existsSync(info.folder));
  };
  return { ...info, stop };
}

/** The sandbox that this process, or the one that started it, keeps up. */
export function currentSandbox(): SandboxInfo {
  if (!process.env.SLIPWAY_SANDBOX) throw new Error("No sandbox is up: tests under test/unit have none.");
  return JSON.parse(process.env.SLIPWAY_SANDBOX) as SandboxInfo;
}

type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

function remote<T>(target: string): Remote<T> {
  const call = async (method: string, args: unknown[]): Promise<unknown> => {
    const url = `${currentSandbox().controlUrl}/${target}/${method}`;
    const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
    const sent = request(url, { method: "POST", agent: false }).end(JSON.stringify(given));
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(`${target}.${method}: ${body}`);
    return JSON.parse(body);
  };
  return new Proxy({} as Remote<T>, {
    get: (_, method) =>
      typeof method === "string" && method !== "then"
        ? (...args: unknown[]) => call(method, args)
        : undefined,
  });
}

/** Orders for the control plane, from any process. */
export const controlPlane = remote<Omit<ControlPlane, "api" | "info" | "etcd">>("controlPlane");

/** Orders for the etcd members of `etcdNodes`, from any process. */
export const stackedEtcd = remote<StackedEtcd>("stackedEtcd");

/** Orders for the stand-in for kube-proxy, from any process. */
export const kubeProxy = remote<KubeProxy>("kubeProxy");

/** Orders for the simulated kubelets, from any process. */
export const kubelet = remote<Kubelet>("kubelet");
