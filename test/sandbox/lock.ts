import { connect, createServer, type NetConnectOpts, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const PORTS = { sandbox: 19871, install: 19872 };
type LockName = keyof typeof PORTS;

/** A machine-wide lock. It is a listening socket, so it dies with its process however that ends. */
export async function takeLock(name: LockName): Promise<() => void> {
  const address =
    process.platform === "linux" ? { path: `\0slipway-${name}` } : { host: "127.0.0.1", port: PORTS[name] };
  const since = Date.now();
  for (let attempt = 0; ; attempt++) {
    const release = await listen(address);
    if (release) return release;
    if (attempt === 0)
      console.error(`Another slipway ${name} is running on this machine: waiting for it to end.`);
    await new Promise((resolve) => connect(address).on("error", resolve).on("close", resolve).resume());
    // Whoever has waited longest tries first.
    await sleep(20 + 600 / (1 + (Date.now() - since) / 60_000));
  }
}

function listen(address: NetConnectOpts): Promise<(() => void) | undefined> {
  const waiting = new Set<Socket>();
  const server = createServer((socket) => waiting.add(socket.on("error", () => socket.destroy())));
  return new Promise((resolve, reject) => {
    server.on("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    server.listen(address, () =>
      resolve(() => {
        server.close();
        for (const socket of waiting) socket.destroy();
      }),
    );
  });
}
