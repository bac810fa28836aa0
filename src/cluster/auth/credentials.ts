import { InputError } from "../../core/errors.ts";
import { readTextFile } from "../../files/text.ts";
import type { ConnectionArgs } from "../../options/connection.ts";
import { noUser, problemIn, type User } from "../config/entries.ts";
import { pemOf } from "../config/pem.ts";
import { bringsCredentials, chooseProfile, type Profile } from "../config/profile.ts";
import { serverOf } from "../config/server.ts";
import { headerValue } from "../http/endpoint.ts";
import type { Credential, CredentialSetting, Issued } from "./credential.ts";
import { OidcLogin } from "./oidc.ts";

const TOKEN_FILE_LIFE_MS = 60_000;

/** Loads a credential once for all requests, and again when it has expired or was refused. */
export class Credentials {
  readonly #oidc: OidcLogin;
  #profile: Profile;
  #loading: Promise<Credential> | undefined;
  #held: Credential | undefined;

  constructor(
    profile: Profile,
    private readonly setting: CredentialSetting,
  ) {
    this.#profile = profile;
    this.#oidc = new OidcLogin(setting);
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
    const { args, machine, endpoint } = this.setting;
    const { context, canBeReread } = this.#profile;
    if (!canBeReread) return;
    const profile = await chooseProfile({ ...args, context }, machine);
    if (serverOf(profile.cluster, args).href === endpoint.url.href) this.#profile = profile;
  }

  async #load(): Promise<Credential> {
    const { args, endpoint, secrets, clock } = this.setting;
    const isGiven = bringsCredentials(args);
    if (!isGiven && endpoint.url.protocol === "http:") {
      return { source: "a request without credentials (a kubeconfig's are not sent over plain http)" };
    }
    const user = await userOf(this.#profile.user, args);
    const cert = pemOf(user, "client-certificate", user.certFile, user.certData);
    const key = pemOf(user, "client-key", user.keyFile, user.keyData);
    const { token } = user;
    const login = user.username && `${user.username}:${user.password ?? ""}`;
    secrets.note(key, user.keyData);
    if (!cert && args.client_key) throw new InputError("client_key needs client_cert too");
    if (cert && !key) throw problemIn(user, "there is a client certificate but no client key");
    if (token && login) throw problemIn(user, "it has both a token and a username; remove one");

    const option = token ? "api_key" : login ? "username and password" : "client_cert";
    const credential = {
      source: isGiven ? option : `the credentials of ${user.place}`,
      cert,
      key: cert && key,
    };
    if (token)
      return this.#issued({
        ...credential,
        token,
        expiresAt: user.tokenFile ? clock.now() + TOKEN_FILE_LIFE_MS : undefined,
      });
    if (login) return { ...credential, authorization: secrets.basic(login) };
    if (user.authProvider) return this.#issued({ ...credential, ...(await this.#oidc.load(user)) });
    if (cert) return credential;
    if (!user.exec) return { source: `a request without credentials (there are none in ${user.place})` };
    const { runPlugin } = await import("./exec-plugin.ts");
    return this.#issued(await runPlugin(this.#profile, this.setting));
  }

  #issued({ token, ...rest }: Issued): Credential {
    this.setting.secrets.note(token);
    return { ...rest, authorization: token && `Bearer ${headerValue(token.trim(), "the token")}` };
  }
}

/** The kubeconfig's user under the arguments. Whole credentials among those leave nothing of its own. */
async function userOf(stored: User, args: ConnectionArgs): Promise<User> {
  const { api_key, username, password, client_cert, client_key } = args;
  const { certFile, certData, keyFile, keyData } = client_cert || client_key ? stored : noUser;
  const token = api_key?.replace(/^\s*Bearer\s+/i, "");
  return {
    ...(bringsCredentials(args)
      ? { ...noUser, certFile, certData, keyFile, keyData, ...(token ? { token } : { username, password }) }
      : { ...stored, token: await tokenOf(stored) }),
    ...(client_cert && { certFile: client_cert, certData: undefined }),
    ...(client_key && { keyFile: client_key, keyData: undefined }),
  };
}

/** As in kubectl, the file wins, and `token` stands in while it cannot be read. */
async function tokenOf({ token, tokenFile: path }: User): Promise<string | undefined> {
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
