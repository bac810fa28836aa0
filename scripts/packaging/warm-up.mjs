// Prints V8's compiled form of the CLI. That holds only the functions that have run, so it first drains an empty
// node, on a server of its own that answers just enough.
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Script } from "node:vm";

const node = { metadata: { name: "node1", uid: "1" }, spec: {} };
const server = createServer(({ method, url }, response) => {
  if (method === "PATCH") node.spec.unschedulable = true;
  const other = { items: [], metadata: { resourceVersion: "1" }, status: { allowed: true } };
  if (url.includes("watch=")) response.flushHeaders();
  else response.end(JSON.stringify(url.includes("/nodes/") ? node : other));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const folder = mkdtempSync(join(tmpdir(), "slipway-warm-up-"));
const kubeconfig = join(folder, "config");
writeFileSync(
  kubeconfig,
  `current-context: one
clusters:
- name: one
  cluster: {"server": "http://127.0.0.1:${server.address().port}"}
users: [{"name": "one", "user": {"token": "none"}}]
contexts: [{"name": "one", "context": {"cluster": "one", "user": "one"}}]
`,
);
process.once("exit", () => rmSync(folder, { recursive: true }));

const [cli] = process.argv.splice(
  2,
  Infinity,
  "drain",
  "node1",
  "--ignore-daemonsets",
  "--kubeconfig",
  kubeconfig,
);
const script = new Script(readFileSync(cli, "latin1"));
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = () => true;
process.once("beforeExit", () => write(script.createCachedData()));
script.runInThisContext()(createRequire(cli), cli, process.cwd());
