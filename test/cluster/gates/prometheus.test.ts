import { once } from "node:events";
import { createServer } from "node:http";
import { freePorts } from "../../sandbox/processes.ts";
import { toolFolder } from "../../sandbox/programs.ts";
import {
  expect,
  requestTo,
  run,
  temporaryFile,
  temporaryFolder,
  test,
  waitFor,
} from "../../support/index.ts";

const path = [await toolFolder("prometheus")];

test("a Prometheus gate is open only when real Prometheus answers with no series", async ({
  cluster,
  proxy,
}) => {
  const [port, appPort] = await freePorts(2);
  let errors = 3;
  const app = createServer((_, response) => response.end(`shop_errors{path="/a&b"} ${errors}\n`));
  await once(app.listen(appPort, "127.0.0.1"), "listening");
  cluster.onClose(() => app.close());
  const config = temporaryFile("prometheus.yml", {
    global: { scrape_interval: "200ms" },
    scrape_configs: [{ job_name: "shop", static_configs: [{ targets: [`127.0.0.1:${appPort}`] }] }],
  });
  const flags = [`--config.file=${config}`, `--web.listen-address=127.0.0.1:${port}`];
  const prometheus = run("prometheus", flags, { path, cwd: temporaryFolder() });
  cluster.onClose(() => prometheus.kill());

  const url = `http://127.0.0.1:${port}`;
  const query = 'shop_errors{path="/a&b"} + 0 > 0';
  const ask = async () => (await fetch(`${url}/api/v1/query?${new URLSearchParams({ query })}`)).text();
  const look = async (given: object, kubeconfig?: string) => {
    const gates = [{ name: "errors", prometheus: { query, ...given } }];
    const result = await cluster.runModule("health_check", { gates, timeout: 0.1, kubeconfig });
    expect(Boolean(result.failed), result.msg).toBe(!result.gates[0].open);
    return `${result.gates[0].open ? "open" : "closed"}: ${result.gates[0].reason}`;
  };
  await waitFor("the first scrape", async () => (await ask()).includes("shop"));

  expect(await look({ url })).toMatch(/^closed: its query returns 1 series: .*path="\/a&b"} = 3$/);
  expect(await look({ url, query: "up{" })).toMatch(/^closed: .*HTTP 400.*parse error/);
  expect(await look({ url, query: "1" })).toMatch(/^closed: its query gives a scalar/);
  expect(await look({ url: `${url}/elsewhere` })).toMatch(/^closed: .*HTTP 404/);

  const gates = JSON.stringify([{ name: "errors", prometheus: { url: `${url}/`, query } }]);
  const waiting = cluster.runCli(["health-check", "--gates", gates]);
  await waiting.waitForOutput("1 series");
  errors = 0;
  expect((await waiting).status).toBe(0);

  // No Service can lead to loopback, so the API server has no endpoint, and the proxy brings the real answer.
  await cluster.create({
    kind: "Service",
    metadata: { name: "prometheus" },
    spec: { selector: { app: "prometheus" }, ports: [{ name: "web", port: 9090 }] },
  });
  const service = `${cluster.namespace}/prometheus:web`;
  expect(await look({ service })).toMatch(/^closed: .*HTTP 503: no endpoints available/);
  proxy.answer(requestTo("GET", "/proxy/api/v1/query"), { status: 200, body: await ask() });
  expect(await look({ service }, proxy.kubeconfig)).toBe("open: its query returns no series");

  prometheus.kill();
  await prometheus;
  const down = await look({ url: url.replace("//", "//admin:open-sesame@") });
  expect(down).toMatch(/^closed: it cannot be read .*refused/);
  expect(down).not.toContain("sesame");
});
