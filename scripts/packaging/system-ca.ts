import type { Plugin } from "esbuild";
import { readFileSync } from "node:fs";

/** On macOS, system-ca reads the keychain through an add-on, which no bundle can hold. Its Unix files serve there too. */
export const systemCaWithoutAddOns: Plugin = {
  name: "system-ca without add-ons",
  setup(bundler) {
    bundler.onResolve({ filter: /export-certificate-and-key$/ }, () => ({ external: true }));
    bundler.onLoad({ filter: /system-ca[\\/]lib[\\/]index\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll("process.platform", '"linux"'),
    }));
  },
};
