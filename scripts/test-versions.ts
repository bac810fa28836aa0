// npm run test:versions [VERSION…]: the cluster tests on each Kubernetes, the playbook tests on each Ansible.
import { ANSIBLE_VERSIONS, KUBERNETES_VERSIONS } from "../test/sandbox/programs.ts";
import { buildCollection } from "./run.ts";
import { finish, sum, summary, type Tally } from "./tally.ts";
import { projects, vitest } from "./vitest.ts";

const RUNS = [
  ...KUBERNETES_VERSIONS.map((version) => ({
    of: "Kubernetes",
    version,
    tests: ["cluster"],
    variable: "SLIPWAY_KUBERNETES",
  })),
  ...ANSIBLE_VERSIONS.map((version) => ({
    of: "ansible-core",
    version,
    tests: ["ansible", "recipes"],
    variable: "SLIPWAY_ANSIBLE",
  })),
];

const names = (version: string, given: string): boolean => `${version}.`.startsWith(`${given}.`);
const wanted = process.argv.slice(2);
const unknown = wanted.find((given) => !RUNS.some(({ version }) => names(version, given)));
if (unknown !== undefined) {
  console.error(`Unknown version "${unknown}": choose from ${RUNS.map(({ version }) => version).join(", ")}`);
  process.exit(2);
}
if (!(await buildCollection())) process.exit(1);

const tallies = new Map<string, Tally>();
for (const { of, version, tests, variable } of RUNS) {
  if (wanted.length > 0 && !wanted.some((given) => names(version, given))) continue;
  console.log(`\nThe ${tests[0]} tests on ${of} ${version}`);
  tallies.set(`${of} ${version}`, await vitest(projects(...tests), { [variable]: version }));
}
for (const [name, tally] of tallies) console.log(`${name}: ${summary(tally)}`);
finish(sum([...tallies.values()]));
