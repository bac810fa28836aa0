import {
  allowInsecureRequests,
  ClientSecretBasic,
  customFetch,
  discovery,
  None,
  refreshTokenGrant,
  ResponseBodyError,
  type CustomFetch,
} from "openid-client";
import { InputError, Unreadable } from "../../core/errors.ts";
import { pathFrom, type User } from "../config/entries.ts";
import { pemOf } from "../config/pem.ts";
import { sendOnce } from "../http/web.ts";
import type { CredentialSetting } from "./credential.ts";
import { updateProvider, type ProviderConfig } from "./provider-store.ts";

export type Tokens = Record<"id-token" | "refresh-token", string>;

/**
 * Many issuers take a refresh token only once. So, like kubectl, this saves the new tokens in the kubeconfig,
 * and does not spend a token that another process has just replaced there.
 */
export function refreshTokens(
  user: User,
  config: ProviderConfig,
  setting: CredentialSetting,
): Promise<Tokens> {
  const ask = (): Promise<Tokens> => askIssuer(user, config, setting);
  if (!user.file || setting.args.persist_config === false) return ask();
  return updateProvider(user.file, user.name, async ({ "id-token": id, "refresh-token": refresh }) => {
    if (!id || !refresh || id === user.authProvider?.config?.["id-token"]) return ask();
    setting.secrets.note(refresh);
    return { "id-token": id, "refresh-token": refresh };
  });
}

async function askIssuer(user: User, config: ProviderConfig, setting: CredentialSetting): Promise<Tokens> {
  const {
    "idp-issuer-url": issuer = "",
    "client-id": id = "",
    "client-secret": secret,
    "refresh-token": refresh = "",
  } = config;
  const { machine, secrets, lifetime } = setting;
  const caFile = pathFrom(user, config["idp-certificate-authority"]);
  const ca = pemOf(user, "idp-certificate-authority", caFile, config["idp-certificate-authority-data"]);
  const fetch: CustomFetch = async (url, { method, headers, body }) => {
    const request = { method, headers, body: body ? String(body) : undefined, ca };
    const { status, text } = await sendOnce(new URL(url), request, {
      env: machine.env,
      secrets,
      signal: lifetime,
    });
    return new Response(text, { status, headers: { "content-type": "application/json" } });
  };
  try {
    const server = await discovery(
      new URL(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`),
      id,
      undefined,
      secret ? ClientSecretBasic(secret) : None(),
      { [customFetch]: fetch, execute: issuer.startsWith("http:") ? [allowInsecureRequests] : [] },
    );
    const { id_token, refresh_token = refresh } = await refreshTokenGrant(server, refresh);
    secrets.note(id_token, refresh_token);
    if (!id_token) throw new InputError("the issuer gave no id-token; sign in again with the scope openid");
    return { "id-token": id_token, "refresh-token": refresh_token };
  } catch (error) {
    if (error instanceof ResponseBodyError) {
      const detail = error.error_description ? ` (${error.error_description})` : "";
      throw new InputError(`the issuer answered ${error.error}${detail}; sign in again`);
    }
    throw error instanceof Error && error.cause instanceof Unreadable ? error.cause : error;
  }
}
