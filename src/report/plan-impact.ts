import type { Finding } from "../core/findings/finding.ts";
import { pathOf, titleOf } from "../core/kube/objects.ts";
import type { Impact } from "../core/plan/impact.ts";
import { count, listed } from "../core/text.ts";
import { markup, type Content } from "./html.ts";
import { sectionOf, tableOf, type Row } from "./page.ts";

/** What cannot be undone: data that is lost, and Jobs that are cut short. */
export function lossesOf({ losses, jobs }: Impact): Content {
  const lost = losses.map(({ pod, workload, node, what }): Row => ({
    tone: "warning",
    cells: [pathOf(pod), workload ? titleOf(workload) : "none", node, what],
  }));
  const running = jobs.map(({ node, waits, may_stop, ...job }): Row => ({
    tone: waits && !may_stop ? undefined : "warning",
    cells: [
      pathOf(job),
      node,
      waits
        ? `the drain waits for it, and ${may_stop ? "stops" : "evicts it"} when that time is up`
        : "its pod is evicted",
    ],
  }));
  return [
    lost.length > 0 &&
      sectionOf("losses", "Data that is lost", tableOf(["Pod", "Workload", "Node", "What is lost"], lost)),
    running.length > 0 &&
      sectionOf("jobs", "Jobs that are running", tableOf(["Job", "Node", "What happens"], running)),
  ];
}

export function restartsOf({ restarts, surges }: Impact, findings: Finding[]): Content {
  const down = new Set(
    findings
      .filter(({ code }) => code === "Downtime")
      .map(({ workload, object }) => titleOf(workload ?? object)),
  );
  const surged = new Map(surges.map((one) => [titleOf({ kind: "Deployment", ...one }), one]));
  const rows = restarts.map((one): Row => {
    const surge = surged.get(titleOf(one));
    const isDown = down.has(titleOf(one));
    const notes = [surge && "a successor starts first", isDown && "may be down for a time"];
    return {
      tone: isDown ? "warning" : undefined,
      cells: [
        titleOf(one),
        one.replicas === undefined ? one.pods : `${one.pods} of ${one.replicas}`,
        notes.filter(Boolean).join("; "),
      ],
    };
  });
  rows.sort((a, b) => Number(b.cells[2] !== "") - Number(a.cells[2] !== ""));
  const body = rows.length > 0 ? tableOf(["Workload", "Pods evicted", "Notes"], rows) : markup`<p>None.</p>`;
  return sectionOf("restarts", "Workloads that restart", body);
}

export function darkServicesOf({ dark_services: dark = [] }: Impact): Content {
  const rows = dark.map((one): Row => ({
    tone: "warning",
    cells: [pathOf(one), listed(one.nodes), one.why],
  }));
  return (
    rows.length > 0 &&
    sectionOf("dark", "Services that go dark", tableOf(["Service", "With the node", "Why"], rows))
  );
}

export function impactFacts({
  restarts,
  losses,
  jobs,
  surges,
  dark_services,
}: Impact): Record<string, string> {
  const say = (amount: number, noun: string): string => (amount > 0 ? count(amount, noun) : "none");
  return {
    Restarts: say(restarts.length, "workload"),
    "Data given up": say(new Set(losses.map(({ pod }) => pathOf(pod))).size, "pod"),
    "Running Jobs": say(new Set(jobs.map(pathOf)).size, "Job"),
    "Going dark": dark_services ? say(dark_services.length, "Service") : "not checked",
    Surges: say(surges.length, "Deployment"),
  };
}
