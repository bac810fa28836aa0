import { spawn } from "node:child_process";
import { isatty } from "node:tty";
import { InputError } from "../../core/errors.ts";
import { isMapping } from "../../core/kube/objects.ts";
import { parseJson } from "../../core/text.ts";
import { decodeText } from "../../files/text.ts";
import { pathFrom, problemIn, type Cluster } from "../config/entries.ts";
import { fieldsOf } from "../config/fields.ts";
import type { Profile } from "../config/profile.ts";
import type { Endpoint } from "../http/endpoint.ts";
import type { Secrets } from "../secrets.ts";
import type { CredentialSetting, Issued } from "./credential.ts";

const VERSIONS = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
const SECRET_NAME = /(secret|token|passw(or)?d|(secret|access|api|private)[-_]?key)$/i;
const MOST_STDERR = 2000;

interface Outcome {
  /** Completes "the plugin …". */
  failure?: string;
  stdout: string;
  stderr: string;
}

/** Runs a kubeconfig's credential plugin, under the client.authentication.k8s.io protocol. */
export async function runPlugin({ cluster, user }: Profile, setting: CredentialSetting): Promise<Issued> {
  const { command: named, apiVersion = "", args = [], interactiveMode: mode, ...exec } = user.exec ?? {};
  const refuse = (problem: string): InputError => problemIn({ place: `exec of ${user.place}` }, problem);
  if (!named) throw refuse("it has no command");
  if (!VERSIONS.includes(apiVersion)) throw refuse(`apiVersion must be ${VERSIONS.join(" or ")}`);
  const interactive = mode !== "Never" && isatty(0);
  if (mode === "Always" && !interactive) throw refuse("interactiveMode is Always, and there is no terminal");

  const spec = {
    interactive,
    cluster: exec.provideClusterInfo ? clusterInfo(cluster, setting.endpoint) : undefined,
  };
  const variables = (exec.env ?? []).map(({ name = "", value = "" }) => [name, value] as const);
  const env = {
    ...setting.machine.env,
    ...Object.fromEntries(variables),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }),
  };
  const command = named.includes("/") ? pathFrom(user, named)! : named;
  const { failure, stdout, stderr } = await run(command, args, env, interactive, setting.lifetime);
  noteSecrets(setting.secrets, variables, args, stdout + stderr);

  const plugin = `the credential plugin ${named}`;
  const issued = failure ?? parseIssued(stdout, apiVersion);
  if (typeof issued === "string") {
    const said = setting.secrets.hideIn(stderr).trim().slice(-MOST_STDERR);
    const detail = said || (failure === NOT_FOUND && exec.installHint?.trim());
    throw new InputError(`${plugin} ${issued}${detail ? `: ${detail}` : ""}`);
  }
  setting.secrets.note(issued.key);
  const { expiry, ...credential } = issued;
  // A credential that is born expired (the clocks differ) still serves the requests that are waiting.
  const expiresAt =
    expiry === undefined ? undefined : setting.clock.now() + Math.max(1000, expiry - Date.now());
  return { source: `what ${plugin} gave`, ...credential, expiresAt, fromPlugin: true };
}

function clusterInfo(cluster: Cluster, endpoint: Endpoint): object {
  return {
    server: endpoint.name,
    "tls-server-name": endpoint.serverName,
    "insecure-skip-tls-verify": endpoint.verify ? undefined : true,
    "certificate-authority-data": endpoint.ca && Buffer.from(endpoint.ca).toString("base64"),
    "proxy-url": cluster.proxyUrl,
    "disable-compression": endpoint.compress ? undefined : true,
    config: cluster.pluginConfig ?? null,
  };
}

const NOT_FOUND = "was not found";

function run(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  interactive: boolean,
  signal: AbortSignal,
): Promise<Outcome> {
  return new Promise((resolve) => {
    const child = spawn(command, args, {
      env,
      signal,
      killSignal: "SIGKILL",
      stdio: [interactive ? "inherit" : "ignore", "pipe", "pipe"],
    });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => {
      stderr.push(chunk);
      // A person may have to read a prompt or a sign-in link.
      if (isatty(2)) process.stderr.write(chunk);
    });
    const finish = (failure?: string): void => {
      child.stdout.destroy();
      child.stderr.destroy();
      resolve({
        failure,
        stdout: decodeText(Buffer.concat(stdout)),
        stderr: decodeText(Buffer.concat(stderr)),
      });
    };
    child.on("error", ({ code }: NodeJS.ErrnoException) =>
      finish(code === "ENOENT" ? NOT_FOUND : `could not be run (${code})`),
    );
    child.on("exit", (status, killedBy) => {
      const failure = killedBy
        ? `was killed by ${killedBy}`
        : status
          ? `failed with status ${status}`
          : undefined;
      // A browser or an agent that the plugin started may keep the pipes open.
      const timer = setTimeout(() => setImmediate(finish, failure), 500);
      child.on("close", () => {
        clearTimeout(timer);
        finish(failure);
      });
    });
  });
}

/** A plugin that fails may echo its settings or its token. */
function noteSecrets(
  secrets: Secrets,
  variables: (readonly [string, string])[],
  args: string[],
  output: string,
): void {
  for (const [name, value] of variables) if (SECRET_NAME.test(name)) secrets.note(value);
  args.forEach((arg, i) => {
    const [, flag = "", value = args[i + 1]] = /^(--?[^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (SECRET_NAME.test(flag) && !value?.startsWith("-")) secrets.note(value);
  });
  for (const [, value] of output.matchAll(/(?:token|clientKeyData)"\s*:\s*"([^"]+)/gi)) secrets.note(value);
  for (const [value] of output.matchAll(/eyJ[\w-]+\.[\w-]+\.[\w-]+|k8s-aws-v1\.[\w-]+/g)) secrets.note(value);
}

/** The credential, or what is wrong with the output. */
function parseIssued(
  stdout: string,
  apiVersion: string,
): string | { token?: string; cert?: string; key?: string; expiry?: number } {
  const reply = parseJson(stdout);
  if (reply === undefined) return stdout.trim() ? "printed something other than JSON" : "printed nothing";
  if (!isMapping(reply) || reply.apiVersion !== apiVersion)
    return `printed no ExecCredential of ${apiVersion}`;
  const status = fieldsOf("execStatus", reply.status, "the credential plugin's status");
  const { token, clientCertificateData: cert, clientKeyData: key } = status;
  if (!cert !== !key) return "gave only one of a certificate and its key";
  if (!token && !cert) return "gave neither a token nor a certificate";
  return { token, cert, key, expiry: Date.parse(status.expirationTimestamp ?? "") || undefined };
}
