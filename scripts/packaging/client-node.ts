import type { Plugin } from "esbuild";

/** What client-node's KubeConfig imports for its own requests, its own file reading and its own logins. */
const UNUSED =
  /^(\.\/gen\/index\.js|node-fetch|socks-proxy-agent|hpagent|js-yaml|jsonpath-plus|openid-client|node:(child_process|https?))$/;

/** Leaves those out. They are most of its size and of its time to load, and slipway reaches none of them. */
export const slimClientNode: Plugin = {
  name: "slim client-node",
  setup(bundler) {
    bundler.onResolve({ filter: UNUSED }, ({ importer }) =>
      /@kubernetes[\\/]client-node[\\/]/.test(importer) ? { path: "unused", namespace: "empty" } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));
  },
};
