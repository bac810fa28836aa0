/** Every token, key and password that a connection has come across, so that output can be cleared of them. */
export class Secrets {
  readonly #seen = new Set<string>();

  note(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) if (secret?.trim()) this.#seen.add(secret.trim());
  }

  /** The Authorization value for "user:password". */
  basic(pair: string): string {
    const encoded = Buffer.from(pair).toString("base64");
    this.note(pair.slice(pair.indexOf(":") + 1), encoded);
    return `Basic ${encoded}`;
  }

  /** Longest first, so that no secret is left half hidden by another inside it. */
  list(): string[] {
    return [...this.#seen].sort((a, b) => b.length - a.length);
  }

  /** For text that is about to be cut short, after which half a secret would not be recognised. */
  hideIn(text: string): string {
    return this.list().reduce((rest, secret) => rest.replaceAll(secret, "********"), text);
  }
}

/** The "user:password" in a URL. */
export function loginOf({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  try {
    return `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  } catch {
    return `${username}:${password}`;
  }
}
