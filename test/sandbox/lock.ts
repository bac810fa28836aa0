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
  const since = performance.timeOrigin + performance.now();
  let place: number | undefined;
  for (let turnAt = 0; ; await sleep(10)) {
    const release = Date.now() >= turnAt && (await listen(address));
    if (release) return release;
    if (place === undefined)
      console.error(`Another slipway ${name} is running on this machine: waiting for it to end.`);
    place ??= 1;
    const wasHeld = await untilReleased(address, since, (told) => (place = told));
    if (wasHeld) turnAt = Date.now() + place * TURN_MS;
  }
}

function untilReleased(
  address: NetConnectOpts,
  since: number,
  onPlace: (place: number) => void,
): Promise<boolean> {
  let wasHeld = false;
  return new Promise((resolve) => {
    connect(address, () => (wasHeld = true))
      .on("data", (lines) => onPlace(Number(String(lines).trim().split("\n").at(-1))))
      .on("error", () => {})
      .on("close", () => resolve(wasHeld))
      .write(String(since));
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
