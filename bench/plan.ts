// The built CLI's wall time and peak memory on large snapshots. docs/performance.md has the figures.
// Words on the command line choose the cases whose names hold them all.
import { spawnSync } from "node:child_process";
import {
  closeSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { dump } from "js-yaml";
import { table } from "../src/cli/text.ts";
import { planKinds, shrink } from "../src/core/snapshot/shrink.ts";
import { SNAPSHOT_VERSION } from "../src/core/snapshot/snapshot.ts";
import type { Manifest } from "../test/sandbox/api.ts";
import { clusterOf } from "./plan-cluster.ts";
import { median, printTargets, type Target } from "./report.ts";

const CLI = fileURLToPath(new URL("../dist/slipway.cjs", import.meta.url));
const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const header = JSON.stringify({ version: SNAPSHOT_VERSION, serverVersion: "v1.34.3", kinds: planKinds });

const formats = {
  snapshot: {
    start: `{"apiVersion":"v1","kind":"List","slipway":${header},"items":[\n`,
    item: ({ apiVersion, kind, ...rest }: Manifest) =>
      JSON.stringify({ apiVersion, kind, ...shrink(kind, rest) }),
    between: ",\n",
    end: "\n]}\n",
  },
  "kubectl JSON": {
    start: '{\n    "apiVersion": "v1",\n    "items": [\n',
    item: (object: Manifest) => JSON.stringify(object, undefined, 4).replace(/^/gm, " ".repeat(8)),
    between: ",\n",
    end: '\n    ],\n    "kind": "List"\n}\n',
  },
  "kubectl YAML": {
    start: "apiVersion: v1\nitems:\n",
    item: (object: Manifest) => dump(JSON.parse(JSON.stringify([object]))),
    between: "",
    end: "kind: List\n",
  },
};

const cases = [
  { format: "snapshot", nodes: 1000, cpus: 16, most: "1" },
  { format: "snapshot", nodes: 5000, cpus: 16, most: "1" },
  { format: "snapshot", nodes: 1000, cpus: 16, most: "10%" },
  { format: "snapshot", nodes: 5000, cpus: 16, most: "10%" },
  { format: "snapshot", nodes: 1000, cpus: 9, most: "10%" },
  { format: "snapshot", nodes: 5000, cpus: 9, most: "10%" },
  { format: "kubectl JSON", nodes: 1000, cpus: 16, most: "1" },
  { format: "kubectl JSON", nodes: 5000, cpus: 16, most: "1" },
  { format: "kubectl YAML", nodes: 1000, cpus: 16, most: "1" },
] as const;

function write(path: string, { format, nodes, cpus }: (typeof cases)[number]): void {
  const { start, item, between, end } = formats[format];
  const file = openSync(path, "w");
  let lead = start;
  for (const object of clusterOf(nodes, cpus)) {
    writeSync(file, lead + item(object));
    lead = between;
  }
  writeSync(file, end);
  closeSync(file);
}

const folder = mkdtempSync(join(tmpdir(), "slipway-bench-"));
const [input, probe, usage] = ["cluster", "probe.cjs", "usage"].map((name) => join(folder, name)) as [
  string,
  string,
  string,
];
writeFileSync(
  probe,
  `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(usage)}, JSON.stringify(process.resourceUsage())))`,
);

type Figures = Record<"seconds" | "cpu" | "mebibytes" | "waves", number>;

function measure(most: string): Figures {
  const args = [
    "-r",
    probe,
    CLI,
    "plan",
    "--snapshot",
    input,
    "--ignore-daemonsets",
    "--max-unavailable",
    most,
    "-o",
    "json",
  ];
  const startedAt = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 29 });
  const seconds = (performance.now() - startedAt) / 1000;
  const { waves, msg } = JSON.parse(stdout || "{}");
  if (!waves) throw new Error(`no plan was made: ${msg ?? stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(usage, "utf8"));
  return { seconds, cpu: (userCPUTime + systemCPUTime) / 1e6, mebibytes: maxRSS / 1024, waves: waves.length };
}

/** A target is left out where a case that it needs was not chosen. */
function targetsOf(measured: Map<string, Figures>): Target[] {
  const full = measured.get("5000 of 9");
  if (!full) return [];
  const work = "a plan of 5,000 nearly full nodes";
  const beside = (peer: string, what: string, most: number): Target[] => {
    if (!measured.has(peer)) return [];
    const ratio = full.seconds / measured.get(peer)!.seconds;
    return [
      { work, target: `at most ${most} times ${what}`, measured: ratio.toFixed(2), met: ratio <= most },
    ];
  };
  return [
    ...beside("5000 of 16", "a roomy one's time", 2),
    ...beside("1000 of 9", "the time of 1,000", 6),
    {
      work,
      target: "at most 1 GiB",
      measured: `${full.mebibytes.toFixed(0)} MiB`,
      met: full.mebibytes <= 1024,
    },
  ];
}

const measured = new Map<string, Figures>();
const rows = [["PLAN OF", "FILE", "WAVES", "WALL", "CPU", "PEAK MEMORY"]];
try {
  for (const one of cases) {
    const name = `${one.format}, ${one.nodes} nodes, ${one.cpus === 16 ? "half" : "nearly"} full, max_unavailable ${one.most}`;
    if (!process.argv.slice(2).every((word) => name.includes(word))) continue;
    write(input, one);
    const samples = Array.from({ length: RUNS }, () => measure(one.most));
    const of = (figure: keyof Figures): number => median(samples.map((sample) => sample[figure]));
    const [seconds, cpu, mebibytes, waves] = [of("seconds"), of("cpu"), of("mebibytes"), of("waves")];
    if (one.most === "10%") measured.set(`${one.nodes} of ${one.cpus}`, { seconds, cpu, mebibytes, waves });
    const size = statSync(input).size / 2 ** 20;
    rows.push([
      name,
      `${size.toFixed(0)} MiB`,
      String(waves),
      `${seconds.toFixed(1)} s`,
      `${cpu.toFixed(1)} s`,
      `${mebibytes.toFixed(0)} MiB`,
    ]);
  }
} finally {
  rmSync(folder, { recursive: true });
}
console.log(`Median of ${RUNS}, with 30 pods a node.\n${table(rows)}`);
printTargets(targetsOf(measured));
