import { readFileSync } from "node:fs";
import { connect, type ClientHttp2Session, type ClientHttp2Stream } from "node:http2";

/** Any Kubernetes object. Tests reach into these freely, so they are untyped. */
export type Manifest = Record<string, any>;

export class ApiError extends Error {
  readonly status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `.catch()`: turns the given HTTP statuses into `undefined`. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  };

/** The sandbox's own client. It shares nothing with the product's, so that it cannot repeat its mistakes. */
export class Api {
  private session?: ClientHttp2Session;
  private readonly server: string;
  private readonly ca: Buffer;
  private readonly token: string;

  constructor(server: string, caFile: string, token: string) {
    this.server = server;
    this.ca = readFileSync(caFile);
    this.token = token;
  }

  get(path: string): Promise<Manifest> {
    return this.request("GET", path);
  }

  post(path: string, body: Manifest): Promise<Manifest> {
    return this.request("POST", path, body);
  }

  patch(path: string, body: Manifest, type: "merge" | "strategic-merge" = "merge"): Promise<Manifest> {
    return this.request("PATCH", path, body, `application/${type}-patch+json`);
  }

  delete(path: string, options?: Manifest): Promise<Manifest> {
    return this.request("DELETE", path, options);
  }

  request(
    method: string,
    path: string,
    body?: Manifest,
    contentType = "application/json",
  ): Promise<Manifest> {
    return new Promise((resolve, reject) => {
      const stream = this.open(method, path, contentType);
      let status = 0;
      let text = "";
      stream.on("response", (headers) => (status = Number(headers[":status"])));
      stream.on("data", (chunk: string) => (text += chunk)).on("error", reject);
      stream.on("close", () => {
        const reply = parse(text);
        if (status >= 200 && status < 300 && !stream.rstCode && (text === "ok" || reply))
          resolve(reply ?? {});
        else reject(new ApiError(status, `${method} ${path}: ${status} ${reply?.message ?? text}`));
      });
      stream.end(body && JSON.stringify(body));
    });
  }

  open(method: string, path: string, contentType = "application/json"): ClientHttp2Stream {
    if (!this.session || this.session.closed || this.session.destroyed) {
      this.session = connect(this.server, { ca: this.ca, maxSessionMemory: 500 });
      // Each stream reports the error to its own caller.
      this.session.on("error", () => undefined);
    }
    const headers = { authorization: `Bearer ${this.token}`, "content-type": contentType };
    return this.session
      .request({ ":method": method, ":path": path, ...headers }, { endStream: false })
      .setEncoding("utf8");
  }

  close(): void {
    this.session?.destroy();
  }
}

function parse(text: string): Manifest | undefined {
  try {
    return JSON.parse(text) as Manifest;
  } catch {
    return undefined;
  }
}

export const conditionOf = (object: Manifest, type: string): Manifest | undefined =>
  object.status?.conditions?.find((condition: Manifest) => condition.type === type);

/** True of a Ready node, and of a Ready pod that is not terminating. */
export const isReady = (object: Manifest): boolean =>
  conditionOf(object, "Ready")?.status === "True" && !object.metadata.deletionTimestamp;

export const hasLabels = (object: Manifest, labels: Record<string, string> = {}): boolean =>
  Object.entries(labels).every(([key, value]) => object.metadata.labels?.[key] === value);

export const keyOf = ({ metadata }: Manifest): string =>
  metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
