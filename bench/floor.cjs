// The least that a client can do to drain a node: one connection, cordon, list, evict all, wait by watch.
// It checks nothing. CommonJS, like the product's bundles, because that starts fastest.
/* eslint-disable @typescript-eslint/no-require-imports */
const { readFileSync } = require("node:fs");
const { connect } = require("node:http2");

const node = process.argv[2];
const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, "utf8"));
const { server, "certificate-authority-data": ca } = clusters[0].cluster;
const session = connect(server, { ca: Buffer.from(ca, "base64") });

function open(method, path, body, type = "application/json") {
  const headers = { authorization: `Bearer ${users[0].user.token}`, "content-type": type };
  const stream = session.request({ ":method": method, ":path": path, ...headers }, { endStream: false });
  return stream.setEncoding("utf8").end(body && JSON.stringify(body));
}

async function call(...request) {
  let text = "";
  for await (const chunk of open(...request)) text += chunk;
  return JSON.parse(text);
}

async function watch(path, version, onEvent) {
  for (;;) {
    let partial = "";
    for await (const chunk of open("GET", `${path}watch=1&resourceVersion=${version}`)) {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop();
      for (const event of lines.map((line) => JSON.parse(line))) {
        if (event.type === "ERROR") throw new Error(event.object.message);
        version = event.object.metadata.resourceVersion;
        onEvent(event);
      }
    }
  }
}

const refused = [];
let allowed = 0;
let budgetWatch;

function retry() {
  for (; allowed > 0 && refused.length > 0; allowed--) evict(refused.shift());
}

async function evict(pod) {
  const { name, namespace } = pod.metadata;
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  const { code } = await call("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
  if (code !== 429) return;
  refused.push(pod);
  budgetWatch ??= watch(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets?`, 0, ({ object }) => {
    allowed = object.status.disruptionsAllowed;
    retry();
  });
  retry();
}

async function drain() {
  const pods = `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}&`;
  await call(
    "PATCH",
    `/api/v1/nodes/${node}`,
    { spec: { unschedulable: true } },
    "application/merge-patch+json",
  );
  const { items, metadata } = await call("GET", pods);
  let left = items.length;
  if (left === 0) process.exit();
  watch(pods, metadata.resourceVersion, ({ type }) => type === "DELETED" && --left === 0 && process.exit());
  items.forEach(evict);
}

drain();
