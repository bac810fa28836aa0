import { dump } from "js-yaml";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { openConnection } from "../../support/connection.ts";
import { startForwardProxy } from "../../support/forward-proxy.ts";
import {
  createAuthority,
  describe,
  expect,
  issueCertificate,
  temporaryFolder,
  test,
} from "../../support/index.ts";
import type { Cluster, Manifest } from "../../support/index.ts";

/** One user's files and variables, on which both kubectl and slipway are tried. */
class Home {
  readonly folder = temporaryFolder();
  readonly env: NodeJS.ProcessEnv = { HOME: this.folder, KUBECONFIG: undefined };
  readonly closers: (() => void)[] = [];
  readonly ca: string;

  constructor(readonly cluster: Cluster) {
    this.ca = cluster.sandbox.authority.cert;
  }

  write(name: string, content: Manifest | string | Buffer): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(path, isRaw ? content : dump(content, { skipInvalid: true }), { mode: 0o700 });
    return path;
  }

  config({ server = {}, user = { token: this.cluster.token } }: Record<string, Manifest> = {}): Manifest {
    const cluster = { server: this.cluster.sandbox.server, "certificate-authority": this.ca, ...server };
    return {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "c", cluster }],
      users: [{ name: "u", user }],
      contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
      "current-context": "x",
    };
  }

  /** Writes ~/.kube/config. */
  use(parts?: Record<string, Manifest>): void {
    this.write(".kube/config", this.config(parts));
  }

  useText(edit: (yaml: string) => string | Buffer): void {
    this.write(".kube/config", edit(dump(this.config())));
  }

  useFiles(...files: (Manifest | string)[]): void {
    const paths = files.map((file, i) => (typeof file === "string" ? file : this.write(`${i}.yml`, file)));
    this.env.KUBECONFIG = paths.join(":");
  }

  /** A user whose plugin, named by a relative path, runs `before` and then prints `status`. */
  plugin(status: Manifest, exec: Manifest = {}, before = ""): Manifest {
    const { apiVersion = "client.authentication.k8s.io/v1" } = exec;
    const reply = this.write("reply.json", JSON.stringify({ kind: "ExecCredential", apiVersion, status }));
    this.write(".kube/bin/login", `#!/bin/sh\n${before}\ncat ${reply}\n`);
    return { exec: { apiVersion, command: "./bin/login", interactiveMode: "Never", ...exec } };
  }

  /** A server under a name that only the proxy resolves. */
  async behindProxy(scheme: "http" | "https" | "socks5", login?: string) {
    const { server: direct, serving } = this.cluster.sandbox;
    const proxy = await startForwardProxy({
      scheme,
      login,
      port: +new URL(direct).port,
      certificate: serving,
    });
    this.closers.push(proxy.close);
    return { ...proxy, server: { server: "https://api.slipway.test:6443", "tls-server-name": "localhost" } };
  }

  /** Whom the API server saw asking for its version, or the client's complaint. */
  async tryBoth(): Promise<{ kubectl: string; slipway: string }> {
    const seen = async (): Promise<string> => {
      const request = (await this.cluster.audit.requests()).findLast(({ uri }) => uri.startsWith("/version"));
      return `user ${request?.user}${request?.impersonated ? ` as ${request.impersonated}` : ""}`;
    };
    using client = openConnection({}, { env: this.env });
    const slipway = await client.read.fetch(["version"]).then(seen, (error) => `refused: ${error.message}`);
    this.cluster.audit.mark();
    const { status, stderr } = await this.cluster.kubectl(["version"], { env: this.env });
    this.closers.forEach((close) => close());
    return { slipway, kubectl: status === 0 ? await seen() : `refused: ${stderr}` };
  }
}

const base64Of = (path: string) => readFileSync(path, "base64");
const noAuthority = { "certificate-authority": undefined };

/** Each sets a home up, and returns the user that should be seen if that is not the test's own. */
const accepted: Record<string, (home: Home) => unknown> = {
  "~/.kube/config": (home) => home.use(),
  JSON: (home) => home.useText(() => JSON.stringify(home.config(), null, "\t")),
  "a BOM and CRLF": (home) => home.useText((yaml) => `\ufeff${yaml.replaceAll("\n", "\r\n")}`),
  "UTF-16": (home) => home.useText((yaml) => Buffer.from(`\ufeff${yaml}`, "utf16le")),
  "a repeated key": (home) => home.useText((yaml) => `current-context: other\n${yaml}`),
  "a second document": (home) => home.useText((yaml) => `---\n${yaml}---\ncurrent-context: other\n`),
  "no kind, and unknown keys": (home) => home.useText((yaml) => yaml.replace(/^.*\n.*\n/, "colour: blue\n")),
  "a merge key": (home) =>
    home.useText((yaml) => `shared: &s {cluster: c}\n${yaml.replace("cluster: c\n", "<<: *s\n")}`),
  "inline authority data in lines": (home) => {
    const data = base64Of(home.ca).replace(/.{64}/g, "$&\n");
    home.use({ server: { ...noAuthority, "certificate-authority-data": data } });
  },
  "the server's own certificate as the authority": (home) =>
    home.use({ server: { "certificate-authority": home.cluster.sandbox.serving.cert } }),
  "the system's authorities": (home) => {
    home.env.SSL_CERT_FILE = home.ca;
    home.use({ server: noAuthority });
  },
  "a folder of the system's authorities": (home) => {
    home.env.SSL_CERT_DIR = dirname(home.write("authorities/ours.pem", readFileSync(home.ca)));
    home.use({ server: noAuthority });
  },
  "insecure-skip-tls-verify: yes": (home) =>
    home.useText((yaml) =>
      yaml.replace(/certificate-authority: (>-\s+)?.*/, "insecure-skip-tls-verify: yes"),
    ),
  "several files: the first wins, and missing and empty ones are skipped": (home) => {
    const { clusters, users, contexts } = home.config();
    const loser = { ...home.config({ user: { token: "wrong" } }), "current-context": "other" };
    const [missing, empty] = [join(home.folder, "missing"), home.write("empty", "")];
    home.useFiles(missing, "", empty, { users, "current-context": "x" }, { clusters, contexts }, loser);
  },
  "paths relative to each file": (home) => {
    const { users, ...rest } = home.config({
      server: { "certificate-authority": "ca.crt" },
      user: { tokenFile: "../token" },
    });
    home.write("a/ca.crt", readFileSync(home.ca));
    home.write("b/token", `${home.cluster.token}\n`);
    home.useFiles(home.write("a/config", rest), home.write("b/c/config", { users }));
  },
  "client certificate files": (home) => {
    const { cert, key, user } = home.cluster.clientCertificate();
    home.use({ user: { "client-certificate": cert, "client-key": key } });
    return user;
  },
  "client certificate data": (home) => {
    const { kubeconfig, user } = home.cluster.clientCertificate();
    copyFileSync(kubeconfig, home.write(".kube/config", ""));
    return user;
  },
  "a token beside a plugin, which is not run": (home) =>
    home.use({ user: { token: home.cluster.token, ...home.plugin({}, {}, "exit 1") } }),
  "a plugin with arguments and variables": (home) => {
    const exec = { args: ["a b"], env: [{ name: "COLOUR", value: "blue" }] };
    home.use({
      user: home.plugin({ token: home.cluster.token }, exec, '[ "$1/$COLOUR" = "a b/blue" ] || exit 1'),
    });
  },
  "a v1beta1 plugin on PATH": (home) => {
    const exec = {
      apiVersion: "client.authentication.k8s.io/v1beta1",
      command: "login",
      interactiveMode: undefined,
    };
    home.env.PATH = `${home.folder}/.kube/bin:${home.cluster.sandbox.programFolders.join(":")}:${process.env.PATH}`;
    home.use({ user: home.plugin({ token: home.cluster.token }, exec) });
  },
  "a plugin that gives a certificate": (home) => {
    const { cert, key, user } = home.cluster.clientCertificate();
    const [clientCertificateData, clientKeyData] = [cert, key].map((path) => readFileSync(path, "utf8"));
    home.use({ user: home.plugin({ clientCertificateData, clientKeyData }) });
    return user;
  },
  "an oidc id-token": async (home) => {
    const { token, user } = await home.cluster.account([]);
    const config = {
      "id-token": token,
      "client-id": home.cluster.id,
      "idp-issuer-url": home.cluster.sandbox.server,
    };
    home.use({ user: { "auth-provider": { name: "oidc", config } } });
    return user;
  },
  impersonation: (home) => {
    const extra = { "example.com/why": ["a", "b"] };
    home.use({
      user: { token: home.cluster.token, as: "zoë", "as-groups": ["a", "b"], "as-user-extra": extra },
    });
    return `${home.cluster.user} as zoë`;
  },
  "a server with a path, which speaks only HTTP/1.1": async (home) => {
    const { url } = await home.cluster.proxy({ http1Only: true, basePath: "/k8s/clusters/one" });
    home.use({ server: { server: `${url}/` }, user: { token: home.cluster.token, as: "zoë" } });
    return `${home.cluster.user} as zoë`;
  },
  "tls-server-name": async (home) => {
    const subject = { name: "api", altNames: ["DNS:api.slipway.test"] };
    const certificate = issueCertificate(home.folder, home.cluster.sandbox.authority, subject);
    const { url } = await home.cluster.proxy({ certificate });
    home.use({ server: { server: url, "tls-server-name": "api.slipway.test" } });
  },
  "an HTTP proxy-url with a login": async (home) => {
    const { url, server } = await home.behindProxy("http", "me:pr0xy-secret");
    home.use({ server: { ...server, "proxy-url": url } });
  },
  "an HTTPS proxy-url": async (home) => {
    const { url, server } = await home.behindProxy("https");
    home.env.SSL_CERT_FILE = home.ca;
    home.use({ server: { ...server, "proxy-url": url } });
  },
  "a SOCKS5 proxy-url with a login": async (home) => {
    const { url, server } = await home.behindProxy("socks5", "me:pr0xy-secret");
    home.use({ server: { ...server, "proxy-url": url } });
  },
  "HTTPS_PROXY, with a NO_PROXY for other hosts": async (home) => {
    const { address, server } = await home.behindProxy("http");
    Object.assign(home.env, { HTTPS_PROXY: address, NO_PROXY: "way.test,api.slipway.test:443,10.0.0.0/8" });
    home.use({ server });
  },
  "HTTPS_PROXY, which is not used for loopback": async (home) => {
    home.env.HTTPS_PROXY = `http://${(await home.behindProxy("http", "me:unknown")).address}`;
    home.use();
  },
};

const refused: Record<string, [(home: Home) => unknown, RegExp]> = {
  "another authority": [
    (home) => home.use({ server: { "certificate-authority": createAuthority(home.folder, "other").cert } }),
    /cannot reach the API server at https:.* certificate is not trusted/,
  ],
  "no authority": [(home) => home.use({ server: noAuthority }), /certificate is not trusted/],
  "another server name": [(home) => home.use({ server: { "tls-server-name": "other" } }), /for another name/],
  "both an authority and insecure-skip-tls-verify": [
    (home) => home.use({ server: { "insecure-skip-tls-verify": true } }),
    /cluster "c" in kubeconfig .*: it has both/,
  ],
  "damaged authority data": [
    (home) => home.use({ server: { ...noAuthority, "certificate-authority-data": "DATA+OMITTED" } }),
    /certificate-authority-data is not the base64 of a PEM certificate/,
  ],
  "a missing tokenFile": [
    (home) => home.use({ user: { tokenFile: "gone" } }),
    /tokenFile .*gone: there is no/,
  ],
  "another certificate's key": [
    (home) => {
      const [{ cert }, { key }] = [home.cluster.clientCertificate(), home.cluster.clientCertificate()];
      home.use({ user: { "client-certificate": cert, "client-key": key } });
    },
    /do not belong together/,
  ],
  "two users of one name": [
    (home) => home.useFiles({ ...home.config(), users: [...home.config().users, { name: "u", user: {} }] }),
    /two users are named "u"/,
  ],
  "broken YAML": [
    (home) => home.useText((yaml) => `${yaml}token: "s3cret`),
    /not valid YAML or JSON at line \d+/,
  ],
  "a plugin that fails": [
    (home) => {
      const exec = { args: ["--client-secret=s3cret"] };
      home.use({ user: home.plugin({}, exec, 'echo "session expired for $1" >&2; exit 3') });
    },
    /plugin .\/bin\/login failed with status 3: session expired/,
  ],
  "a plugin that is not installed": [
    (home) => home.use({ user: home.plugin({}, { command: "no-such-login", installHint: "Install it." }) }),
    /no-such-login was not found: Install it/,
  ],
  "a plugin that prints a bare token": [
    (home) => home.use({ user: home.plugin({}, {}, "echo s3cret; exit") }),
    /printed something other than JSON/,
  ],
  "a plugin that needs a terminal": [
    (home) => home.use({ user: home.plugin({}, { interactiveMode: "Always" }) }),
    /there is no terminal/,
  ],
  "a proxy that wants a login": [
    async (home) => {
      const { address, server } = await home.behindProxy("http", "me:right");
      home.use({ server: { ...server, "proxy-url": `http://me:s3cret@${address}` } });
    },
    /through the proxy http:\/\/127.* answered 407/,
  ],
};

describe.concurrent("with kubectl as the judge", () => {
  test.for(Object.entries(accepted))("both take %s", async ([, setUp], { cluster }) => {
    const home = new Home(cluster);
    const user = `user ${(await setUp(home)) ?? cluster.user}`;
    expect(await home.tryBoth()).toEqual({ kubectl: user, slipway: user });
  });

  test.for(Object.entries(refused))("both refuse %s", async ([, [setUp, cause]], { cluster }) => {
    const home = new Home(cluster);
    await setUp(home);
    const { kubectl, slipway } = await home.tryBoth();
    expect(kubectl).toMatch(/^refused/);
    expect(slipway).toMatch(cause);
    expect(slipway).not.toContain("s3cret");
  });

  test("a plugin is told the same about the cluster", async ({ cluster }) => {
    const home = new Home(cluster);
    const log = join(home.folder, "log");
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "one" } }];
    const before = `echo "$KUBERNETES_EXEC_INFO" | head -1 >> ${log}`;
    home.use({
      server: { extensions },
      user: home.plugin({ token: cluster.token }, { provideClusterInfo: true }, before),
    });

    await home.tryBoth();

    const [ours, theirs] = readFileSync(log, "utf8").trim().split("\n");
    expect(JSON.parse(ours!)).toEqual(JSON.parse(theirs!));
  });

  test("a tokenFile wins over a token", async ({ cluster, skip }) => {
    skip(cluster.minor < 34, "older kubectl ignores the file");
    const home = new Home(cluster);
    home.use({ user: { token: "wrong", tokenFile: home.write("token", cluster.token) } });
    expect(await home.tryBoth()).toEqual({
      kubectl: `user ${cluster.user}`,
      slipway: `user ${cluster.user}`,
    });
  });
});

test("both refuse a wrong token, although the server hangs up as if it had restarted", async ({
  cluster,
}) => {
  const home = new Home(cluster);
  home.use({ user: { token: "s3cret" } });
  const { kubectl, slipway } = await home.tryBoth();
  expect(kubectl).toMatch(/^refused/);
  expect(slipway).toMatch(/did not accept the credentials of user "u" .*401 Unauthorized$/);
});
