import { unreadGate, type PrometheusQuery, type Reading } from "../../core/gates/gate.ts";
import { judgeAnswer, proxyPathOf, QUERY_PATH } from "../../core/gates/prometheus.ts";
import type { Context } from "../../ports.ts";

export async function askPrometheus(
  { read, web }: Context,
  name: string,
  { query, url, service = "", bearer_token, ca_cert, validate_certs }: PrometheusQuery,
): Promise<Reading> {
  if (url !== undefined) {
    const { status, text } = await web.get(url, {
      path: `/${QUERY_PATH.join("/")}`,
      query: { query },
      bearerToken: bearer_token,
      caCert: ca_cert,
      validateCerts: validate_certs,
    });
    return judgeAnswer(name, status, text);
  }
  const { status, text } = await read.fetchText(proxyPathOf(service)!, { query });
  if (status !== 403) return judgeAnswer(name, status, text);
  return unreadGate(name, `this account may not reach the Service ${service}`, "grant get on services/proxy");
}
