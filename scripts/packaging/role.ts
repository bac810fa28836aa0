// The files that are written from the table of the role's variables.
import { dump } from "js-yaml";
import { format } from "prettier";
import { recipeVariables } from "../../src/options/role/recipe-variables.ts";
import { roleVariables, type Variable } from "../../src/options/role/variables.ts";

const NOTICE = "Written by `npm run docs` from src/options/role.";

const named = (table: Record<string, Variable>): [string, Variable][] =>
  Object.entries(table).map(([name, variable]) => [`slipway_${name}`, variable]);

const isTemplate = (value: unknown): boolean => typeof value === "string" && value.startsWith("{{");

const yamlOf = (value: unknown): Promise<string> =>
  format(`---\n# ${NOTICE}\n${dump(value, { lineWidth: 110, noRefs: true })}`, {
    parser: "yaml",
    printWidth: 110,
  });

function defaults(): object {
  const set = named(roleVariables).filter(([, variable]) => variable.default !== undefined);
  return Object.fromEntries(set.map(([name, variable]) => [name, variable.default]));
}

function argumentSpecs(): object {
  const options = named({ ...roleVariables, ...recipeVariables }).map(([name, variable]) => [
    name,
    {
      type: variable.type,
      default: isTemplate(variable.default) ? undefined : variable.default,
      description: variable.description.replace(/`([^`]+)`/g, "C($1)"),
    },
  ]);
  const main = {
    short_description: "Take Kubernetes nodes through a rolling upgrade",
    description: [
      "Plans the roll, and then for each batch of the play cordons, drains, runs your tasks, and uncordons.",
      "The playbook slipway.k8s.rolling_upgrade applies this role in the waves that the plan chose.",
    ],
    author: "The slipway maintainers",
    options: Object.fromEntries(options),
  };
  return JSON.parse(JSON.stringify({ argument_specs: { main } })) as object;
}

export function variableTable(): string {
  const shown = (value: unknown): string =>
    value === undefined || value === "" || isTemplate(value)
      ? ""
      : `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
  const rows = named(roleVariables).map(
    ([name, one]) => `| \`${name}\` | ${shown(one.default)} | ${one.description} |`,
  );
  return ["| Variable | Default | Meaning |", "| --- | --- | --- |", ...rows].join("\n");
}

/** By path. */
export async function roleFiles(): Promise<Record<string, string>> {
  return {
    "roles/node_upgrade/defaults/main.yml": await yamlOf(defaults()),
    "roles/node_upgrade/meta/argument_specs.yml": await yamlOf(argumentSpecs()),
  };
}
