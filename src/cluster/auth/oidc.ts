import { OpenIDConnectAuth } from "@kubernetes/client-node/dist/oidc_auth.js";
import { InputError, messageOf } from "../../core/errors.ts";
import { problemIn, type User } from "../config/entries.ts";
import type { CredentialSetting, Issued } from "./credential.ts";
import type { Tokens } from "./oidc-issuer.ts";

/** An oidc auth-provider's id-token, refreshed once it has expired. */
export class OidcLogin {
  /** What the issuer last gave, and for which refresh token. The kubeconfig may not have been updated with it. */
  #latest: { spent: string; tokens: Tokens } | undefined;

  constructor(private readonly setting: CredentialSetting) {}

  async load(user: User): Promise<Issued> {
    const { secrets, clock } = this.setting;
    if (user.authProvider?.name !== "oidc")
      throw problemIn(user, "the only auth-provider that is supported is oidc; use an exec plugin");
    const stored = user.authProvider.config ?? {};
    const spent = stored["refresh-token"] ?? "";
    const config = { ...stored, ...(this.#latest?.spent === spent && this.#latest.tokens) };
    secrets.note(config["id-token"], config["refresh-token"], stored["client-secret"]);
    let token = config["id-token"];

    // client-node's own client for the issuer sends no client secret, and knows no idp-certificate-authority.
    const client = {
      refresh: async () => {
        const { refreshTokens } = await import("./oidc-issuer.ts");
        const tokens = await refreshTokens(user, config, this.setting);
        this.#latest = { spent, tokens };
        token = tokens["id-token"];
        return { id_token: token };
      },
    };
    // client-node takes a token that it cannot decode for an expired one, but gives up on a missing one.
    const authProvider = { name: "oidc", config: { ...config, "id-token": token ?? "missing" } };
    try {
      await new OpenIDConnectAuth().applyAuthentication(
        { name: user.name, authProvider },
        { headers: {} },
        client,
      );
      if (!token)
        throw new InputError(
          "there is none, and no refresh-token, client-id and idp-issuer-url to get one with",
        );
      const lifeMs = OpenIDConnectAuth.expirationFromToken(token) * 1000 - Date.now();
      return {
        source: `the id-token of ${user.place}`,
        token,
        expiresAt: lifeMs > 0 ? clock.now() + lifeMs : undefined,
        fromPlugin: true,
      };
    } catch (error) {
      this.setting.lifetime.throwIfAborted();
      const cause = error instanceof SyntaxError ? "it is damaged" : secrets.hideIn(messageOf(error));
      throw problemIn(user, `cannot refresh the id-token: ${cause}`);
    }
  }
}
