import { InputError } from "../../core/errors.ts";
import { rollDrainOptions } from "../drain-options.ts";
import { gateOptions } from "../gate-options.ts";
import { rollNamespace } from "../roll-namespace.ts";
import { accept, timeout } from "../shared.ts";
import { defineCommand, type Option, type Table } from "../table.ts";
import { balancerOptions, waveOptions } from "../wave-options.ts";
import { window } from "../window.ts";

/** What the role says to the roll module. It is the role's alone, and may change with it. */

const about = <const O extends Omit<Option, "description">>(option: O): O & Pick<Option, "description"> => ({
  ...option,
  description: "",
});
const string = about({ type: "string" });
const text = about({ type: "text" });
const list = about({ type: "list" });
const flag = about({ type: "boolean" });
const mapping = about({ type: "mapping" });

/** What is known of a host. plugins/action/check_host.py and read_host.py write it. */
const hostReport = {
  name: about({ type: "string", required: true }),
  node: string,
  address: string,
  max_unavailable: about({ type: "amount" }),
  needed: flag,
  /** Where it stands among the user's own plays. One that is `absent` is of a later batch, and one that is `lost` has left its own. */
  play: about({ type: "integer" }),
  batch: about({ type: "integer" }),
  absent: flag,
  lost: flag,
  /** The name of its task file, its hooks, the names of its slipway_ variables, and a digest of each shared setting. */
  tasks: string,
  hooks: list,
  variables: list,
  settings: mapping,
  delegates: flag,
  survey: mapping,
  shows_volumes: flag,
  problems: list,
  warnings: list,
  did: list,
  boot_id: string,
  booted_at: about({ type: "integer" }),
  mountinfo: text,
  etcd: about({ type: "mappings" }),
  etcd_snapshot: string,
  /** `error` is stored in the cluster. `detail` may hold a secret, and is only ever printed. */
  error: about({
    type: "mapping",
    options: {
      task: about({ type: "string", required: true }),
      error: about({ type: "text", required: true }),
      detail: text,
      in_handler: flag,
    },
  }),
} as const satisfies Table;

/** The role's variables, which describe them. */
const settings = {
  name: string,
  namespace: rollNamespace,
  target_version: about({ type: "version" }),
  selector: about({ type: "selector" }),
  canary: string,
  max_unavailable: about({ type: "amount", default: 1 }),
  on_blocked: about({ type: "string", choices: ["stop", "skip"], default: "stop" }),
  pause_after: about({ type: "list", default: [], check: checkPausePoint }),
  prefer_upgraded: about({ type: "boolean", default: true }),
  drain: about({ type: "mapping", default: {}, options: { ...rollDrainOptions, accept } }),
  lock_duration: about({ type: "duration", default: 3600, minimum: 1 }),
  takeover: about({ type: "boolean", default: false }),
  report: string,
  ...{ ...gateOptions, ...waveOptions, ...balancerOptions, window, timeout, accept },
} as const satisfies Table;

function checkPausePoint(value: string, option: string): void {
  if (value !== "canary" && value !== "control_plane")
    throw new InputError(`${option} must be canary, control_plane, or a list of both; it has ${value}`);
}

export const roleCommand = defineCommand({
  name: "role",
  summary: "",
  description: [],
  options: {
    step: about({ type: "string", required: true, choices: ["advance", "keep"] }),
    ...settings,
    /** The --tags and --skip-tags that narrow the user's tasks. */
    tags: string,
    /** At first all hosts of the roll, and later those of the batch. */
    hosts: about({ type: "mappings", default: [], options: hostReport }),
    /** What the last call answered. Without it, the run begins. */
    run: mapping,
    /** A new batch's turn begins, and whether it is the last. */
    opens: about({ type: "string", choices: ["begin", "wave", "after_control_plane", "end"] }),
    last: about({ type: "boolean", default: false }),
    /** The process id of ansible-playbook, the run's folder, and whether the API server to use has changed. */
    keeper: about({
      type: "mapping",
      options: {
        follow: about({ type: "integer", required: true }),
        folder: about({ type: "string", required: true }),
        restart: about({ type: "boolean", default: false }),
      },
    }),
  },
  returns: {},
  examples: {},
});
