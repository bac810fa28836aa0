import { InputError } from "../core/errors.ts";
import { readTextFile } from "../files/text.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import type { Clock } from "../ports.ts";
import { headerValue, serverOf, type Endpoint } from "./endpoint.ts";
import type { Fields } from "./fields.ts";
import { readPem } from "./pem.ts";
import { bringsCredentials, chooseProfile, type Profile, type Surroundings } from "./profile.ts";
import type { Secrets } from "./secrets.ts";

export interface Credential {
  /** Completes "the server did not accept …". */
  source: string;
  authorization?: string;
  cert?: string;
  key?: string;
  /** On the clock. */
  expiresAt?: number;
  fromPlugin?: true;
}

export interface CredentialSetting {
  args: ConnectionArgs;
  around: Surroundings;
  endpoint: Endpoint;
  secrets: Secrets;
  clock: Clock;
  /** Aborted when the connection closes. */
  lifetime: AbortSignal;
}

const TOKEN_FILE_LIFE_MS = 60_000;

/** Loads a credential once for all requests, and again when it has expired or was refused. */
export class Credentials {
  #profile: Profile;
  #loading: Promise<Credential> | undefined;
  #held: Credential | undefined;

  constructor(
    profile: Profile,
    private readonly setting: CredentialSetting,
  ) {
    this.#profile = profile;
  }

  async current(): Promise<Credential> {
    const held = this.#held;
    if (held && (held.expiresAt ?? Infinity) > this.setting.clock.now()) return held;
    return this.#reload();
  }

  /** Of many requests that were refused with the same credential, only the first loads another. */
  async renew(refused: Credential): Promise<void> {
    if (refused === this.#held) await this.#reload();
  }

  #reload(): Promise<Credential> {
    return (this.#loading ??= this.#loadNext().finally(() => (this.#loading = undefined)));
  }

  async #loadNext(): Promise<Credential> {
    const previous = this.#held;
    try {
      if (previous) await this.#rereadProfile();
      return (this.#held = await this.#load());
    } catch (error) {
      // A file that is being rewritten may be missing or cut short for a moment.
      if (previous && !previous.fromPlugin && error instanceof InputError) return previous;
      throw error;
    }
  }

  /** The context and the server stay as they were, whatever `kubectl config use-context` has done since. */
  async #rereadProfile(): Promise<void> {
    const { args, around, endpoint } = this.setting;
    const context = this.#profile.rereadableContext;
    if (context === undefined) return;
    const profile = await chooseProfile({ ...args, context }, around);
    if (serverOf(profile.cluster, args).href === endpoint.url.href) this.#profile = profile;
  }

  async #load(): Promise<Credential> {
    const { args, endpoint, secrets } = this.setting;
    const { user } = this.#profile;
    if (bringsCredentials(args)) return this.#fromOptions();
    if (endpoint.url.protocol === "http:") {
      return { source: "a request without credentials (a kubeconfig's are not sent over plain http)" };
    }
    const source = `the credentials of ${user.place}`;
    const certificate = await this.#certificate();
    const token = await tokenOf(user);
    if (token && user.has("username")) throw user.error("it has both a token and a username; remove one");
    if (token) {
      const expiresAt = user.has("tokenFile") ? this.setting.clock.now() + TOKEN_FILE_LIFE_MS : undefined;
      return { source, ...certificate, authorization: this.#bearer(token), expiresAt };
    }
    if (user.has("username")) {
      const authorization = secrets.basic(`${user.text("username")}:${user.text("password") ?? ""}`);
      return { source, ...certificate, authorization };
    }
    if (user.has("auth-provider")) {
      const authorization = this.#bearer(storedIdToken(user.child("auth-provider")));
      return {
        source: `the id-token of ${user.place} (any kubectl command renews it)`,
        ...certificate,
        authorization,
      };
    }
    if (certificate.cert) return { source, ...certificate };
    if (user.has("exec")) return this.#fromPlugin();
    return { source: `a request without credentials (there are none in ${user.place})` };
  }

  async #fromOptions(): Promise<Credential> {
    const { args, secrets } = this.setting;
    const certificate = args.client_cert || args.client_key ? await this.#certificate() : {};
    if (args.api_key) {
      const authorization = this.#bearer(args.api_key.replace(/^\s*Bearer\s+/i, ""));
      return { source: "api_key", ...certificate, authorization };
    }
    if (!args.username) return { source: "client_cert", ...certificate };
    const authorization = secrets.basic(`${args.username}:${args.password ?? ""}`);
    return { source: "username and password", ...certificate, authorization };
  }

  async #fromPlugin(): Promise<Credential> {
    const { runPlugin } = await import("./exec-plugin.ts");
    const { token, ...rest } = await runPlugin(this.#profile, this.setting);
    return { ...rest, authorization: token && this.#bearer(token), fromPlugin: true };
  }

  async #certificate(): Promise<Pick<Credential, "cert" | "key">> {
    const { args, secrets } = this.setting;
    const { user } = this.#profile;
    const cert = await readPem("client-certificate", args.client_cert, user);
    if (!cert && args.client_key) throw new InputError("client_key needs client_cert too");
    if (!cert) return {};
    const key = await readPem("client-key", args.client_key, user);
    if (!key) throw user.error("there is a client certificate but no client key");
    secrets.note(key, user.text("client-key-data"));
    return { cert, key };
  }

  #bearer(token: string): string {
    this.setting.secrets.note(token);
    return `Bearer ${headerValue(token.trim(), "the token")}`;
  }
}

/** As in kubectl, the file wins, and `token` stands in while it cannot be read. */
async function tokenOf(user: Fields): Promise<string | undefined> {
  const [token, path] = [user.text("token"), user.path("tokenFile")];
  if (!path) return token;
  try {
    const stored = (await readTextFile(path, "tokenFile")).trim();
    if (!stored) throw new InputError(`tokenFile ${path} is empty`);
    return stored;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

function storedIdToken(provider: Fields): string {
  if (provider.text("name") !== "oidc") throw provider.error("only oidc is supported; use an exec plugin");
  const token = provider.child("config").text("id-token");
  if (!token) throw provider.error("it holds no id-token; run any kubectl command to get one");
  return token;
}
