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
const [string, text, list] = [about({ type: "string" }), about({ type: "text" }), about({ type: "list" })];
const [flag, integer] = [about({ type: "boolean" }), about({ type: "integer" })];
const [mapping, off] = [about({ type: "mapping" }), about({ type: "boolean", default: false })];
const required = <const O extends Option>(option: O): O & { required: true } => ({
  ...option,
  required: true,
});

/** `error` is stored in the cluster. `detail` may hold a secret, and is only ever printed. */
const failure = { task: required(string), error: required(text), detail: text, in_handler: flag };

/** What is known of a host. plugins/action/check_host.py and read_host.py write it. */
const hostReport = {
  ...{ name: required(string), node: string, address: string, max_unavailable: about({ type: "amount" }) },
  // Where it stands among the user's own plays. One that is `absent` is of a later batch, and one that is `lost` has left its own.
  ...{ play: integer, batch: integer, absent: flag, lost: flag },
  // The name of its task file, its hooks, the names of its slipway_ variables, and a digest of each shared setting.
  ...{ tasks: string, hooks: list, variables: list, settings: mapping, delegates: flag },
  // What was read on it.
  ...{ survey: mapping, shows_volumes: flag, boot_id: string, booted_at: integer, mountinfo: text },
  ...{ etcd: about({ type: "mappings" }), problems: list },
  // The steps that it has taken, and what the user's tasks have said.
  ...{ did: list, needed: flag, warnings: list, etcd_snapshot: string },
  error: about({ type: "mapping", options: failure }),
} as const satisfies Table;

/** The role's variables, which describe them. */
const settings = {
  ...{ name: string, namespace: rollNamespace, canary: string, report: string, takeover: off },
  target_version: about({ type: "version" }),
  selector: about({ type: "selector" }),
  max_unavailable: about({ type: "amount", default: 1 }),
  on_blocked: about({ type: "string", choices: ["stop", "skip"], default: "stop" }),
  pause_after: about({ type: "list", default: [], check: checkPausePoint }),
  prefer_upgraded: about({ type: "boolean", default: true }),
  drain: about({ type: "mapping", default: {}, options: { ...rollDrainOptions, accept } }),
  lock_duration: about({ type: "duration", default: 3600, minimum: 1 }),
  ...{ ...gateOptions, ...waveOptions, ...balancerOptions, window, timeout, accept },
} as const satisfies Table;

function checkPausePoint(value: string, option: string): void {
  if (value !== "canary" && value !== "control_plane")
    throw new InputError(`${option} must be canary, control_plane, or a list of both; it has ${value}`);
}

/** The process id of ansible-playbook, the run's folder, and whether the API server to use has changed. */
const keeper = { follow: required(integer), folder: required(string), restart: off };

export const roleCommand = defineCommand({
  ...{ name: "role", summary: "", description: [], returns: {}, examples: {} },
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
    last: off,
    keeper: about({ type: "mapping", options: keeper }),
  },
});
