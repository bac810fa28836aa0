import { randomUUID } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { text } from "node:stream/consumers";
import { Api, type Manifest } from "../sandbox/api.ts";
import { currentSandbox } from "../sandbox/sandbox.ts";
import { waitFor } from "../sandbox/wait.ts";

export interface AuditedRequest {
  user: string;
  impersonated?: string;
  /** As RBAC names it: get, list, watch, create, patch, … */
  verb: string;
  /** With its subresource, as in "pods/eviction". Empty for a path such as /version. */
  resource: string;
  namespace?: string;
  name?: string;
  uri: string;
  status: number;
  dryRun: boolean;
  body?: Manifest;
  receivedAt: number;
}

const WRITES = ["create", "update", "patch", "delete", "deletecollection"];
const MARKER = "audit-marker";

/** The API server's own record of what users under test have asked of it, from now on. */
export class AuditLog {
  private readonly sandbox = currentSandbox();
  private offset = statSync(this.sandbox.auditLog).size;
  private since = Date.now();
  private readonly isOurs: (user: string) => boolean;

  constructor(isOurs: (user: string) => boolean = () => true) {
    this.isOurs = isOurs;
  }

  /** Forgets what came before. */
  mark(): void {
    this.offset = statSync(this.sandbox.auditLog).size;
    this.since = Date.now();
  }

  async requests(): Promise<AuditedRequest[]> {
    const events = (await this.read()).filter(
      ({ user }) => user.username !== MARKER && this.isOurs(user.username ?? ""),
    );
    // A watch is logged when it starts and again when it ends.
    const requests = [...new Map(events.map((event) => [event.auditID, event])).values()].map(requestOf);
    return requests
      .filter(({ receivedAt }) => receivedAt >= this.since)
      .sort((a, b) => a.receivedAt - b.receivedAt);
  }

  /** Writes that the server accepted and stored: no refusals, dry runs or access reviews. */
  async writes(): Promise<AuditedRequest[]> {
    return (await this.requests()).filter(
      ({ verb, status, dryRun, resource }) =>
        WRITES.includes(verb) && status < 300 && !dryRun && !/reviews$/.test(resource),
    );
  }

  /** The evictions that were carried out, in order. */
  async evictions(): Promise<AuditedRequest[]> {
    return (await this.writes()).filter(({ resource }) => resource === "pods/eviction");
  }

  /** The server logs a request after answering it, so make one more and read up to that. */
  private async read(): Promise<Manifest[]> {
    const { server, authority, testerTokens, auditLog } = this.sandbox;
    const api = new Api(server, authority.cert, testerTokens[MARKER]!);
    const marker = randomUUID();
    await api.get(`/api/v1/namespaces/default?marker=${marker}`).finally(() => api.close());
    const log = await waitFor("the audit log", async () => {
      const written = await text(createReadStream(auditLog, { start: this.offset }));
      return written.includes(marker) ? written : undefined;
    });
    // The mark may have fallen within a line, and the last line may be unfinished.
    const lines = log.split("\n").slice(0, -1);
    return lines.filter((line) => line.startsWith('{"kind":"Event"')).map((line) => JSON.parse(line));
  }
}

function requestOf(event: Manifest): AuditedRequest {
  const { resource, subresource, namespace, name } = event.objectRef ?? {};
  const body = event.requestObject;
  return {
    user: event.user.username ?? "",
    impersonated: event.impersonatedUser?.username,
    verb: event.verb,
    resource: [resource, subresource].filter(Boolean).join("/"),
    namespace,
    name,
    uri: event.requestURI,
    status: event.responseStatus?.code,
    dryRun: /[?&]dryRun=/.test(event.requestURI) || Boolean((body?.deleteOptions ?? body)?.dryRun?.length),
    body,
    receivedAt: Date.parse(event.requestReceivedTimestamp),
  };
}
