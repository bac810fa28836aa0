import { connect, createServer, type NetConnectOpts, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const PORTS = { sandbox: 19871, install: 19872 };
type LockName = keyof typeof PORTS;

/** How long each place in the queue waits, after a release, for the one before it to take the lock. */
const TURN_MS = 150;

/**
 * A machine-wide lock, first come, first served. It is a listening socket, so it dies with its process however
 * that ends. Each waiter tells the holder when it came, and the holder tells each its place.
 */
export async function takeLock(name: LockName): Promise<() => void> {
  const address =
    process.platform === "linux" ? { path: `\0slipway-${name}` } : { host: "127.0.0.1", port: PORTS[name] };
  return queueAt(address, () =>
    console.error(`Another slipway ${name} is running on this machine: waiting for it to end.`),
  );
}

export async function queueAt(address: NetConnectOpts, onWait = () => {}): Promise<() => void> {
  const since = performance.timeOrigin + performance.now();
  for (let attempt = 0; ; attempt++) {
    const release = await listen(address);
    if (release) return release;
    if (attempt === 0) onWait();
    await sleep((await placeAtRelease(address, since)) * TURN_MS);
  }
}

function placeAtRelease(address: NetConnectOpts, since: number): Promise<number> {
  let told = "1";
  return new Promise((resolve) => {
    const leave = () => resolve(Number(told.trim().split("\n").at(-1)));
    const socket = connect(address).on("error", leave).on("close", leave);
    socket.on("data", (line) => (told = String(line))).write(String(since));
  });
}

function listen(address: NetConnectOpts): Promise<(() => void) | undefined> {
  const waiting = new Map<Socket, number>();
  const tellPlaces = () =>
    [...waiting].sort(([, a], [, b]) => a - b).forEach(([socket], place) => socket.write(`${place}\n`));
  const server = createServer((socket) => {
    waiting.set(socket, Infinity);
    socket.on("error", () => socket.destroy()).on("close", () => waiting.delete(socket));
    socket.on("data", (since) => {
      waiting.set(socket, Number(since));
      tellPlaces();
    });
  });
  return new Promise((resolve, reject) => {
    server.on("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    server.listen(address, () =>
      resolve(() => {
        server.close();
        for (const socket of waiting.keys()) socket.destroy();
      }),
    );
  });
}
