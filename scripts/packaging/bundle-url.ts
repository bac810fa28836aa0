import { pathToFileURL } from "node:url";

/** Stands in for `import.meta.url`, which yargs reads and a CommonJS bundle lacks. */
export const bundleUrl = /* @__PURE__ */ pathToFileURL(__filename).href;
