import { BlockList, isIP } from "node:net";
import { InputError } from "../../core/errors.ts";

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port) || ({ "http:": 80, "https:": 443 }[url.protocol] ?? 1080);
}

interface ProxySettings {
  /** From the `proxy` option or the kubeconfig. NO_PROXY does not apply to it, as in kubectl. */
  named?: string;
  /** The `no_proxy` option, which applies to every proxy. */
  except?: string;
  env: NodeJS.ProcessEnv;
}

export function chooseProxy(server: URL, { named, except, env }: ProxySettings): URL | undefined {
  if (except && isExempt(server, except)) return undefined;
  if (named) return parseProxy(named, "the proxy");
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const ambient = env[variable] || env[variable.toLowerCase()];
  if (!ambient || /^(localhost|127(\.\d+){3}|::1)$/.test(hostOf(server))) return undefined;
  return isExempt(server, env.NO_PROXY || env.no_proxy || "") ? undefined : parseProxy(ambient, variable);
}

function parseProxy(text: string, what: string): URL {
  const full = text.includes("://") ? text : `http://${text}`;
  if (/^(https?|socks5h?):\/\/./i.test(full) && URL.canParse(full)) return new URL(full);
  throw new InputError(`${what} must be an http://, https:// or socks5:// URL`);
}

function isExempt(server: URL, list: string): boolean {
  const host = hostOf(server);
  return list
    .toLowerCase()
    .split(/[,\s]+/)
    .some((entry) => {
      if (entry === "*") return true;
      const [, name = entry, port] =
        /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
      if (!name || (port && Number(port) !== portOf(server))) return false;
      if (isIP(host)) return isInNetwork(host, name);
      const domain = name.replace(/^\*\./, ".");
      return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
    });
}

function isInNetwork(address: string, network: string): boolean {
  const [base = "", prefix] = network.split("/");
  if (isIP(base) !== isIP(address)) return false;
  const [family, width] = isIP(base) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (prefix !== undefined && !(/^\d+$/.test(prefix) && Number(prefix) <= width)) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(prefix ?? width), family);
  return list.check(address, family);
}
