import { recipeVariables } from "./recipe-variables.ts";

export interface Variable {
  /** As Ansible's argument specs name it. `raw` is for what the module reads in more than one form. */
  type: "raw" | "str" | "bool" | "int" | "list" | "dict";
  default?: unknown;
  description: string;
}

/**
 * The role's own variables, without the prefix `slipway_`. This table gives defaults/main.yml,
 * meta/argument_specs.yml and the table in docs/reference.md.
 */
export const roleVariables = {
  hosts: {
    type: "raw",
    description:
      "All hosts of the roll, as an inventory pattern. For the playbook: an extra variable, `all` if not set. Plays of your own each take some of them.",
  },
  upgrade_tasks: {
    type: "str",
    default: "",
    description:
      "Required. Your task file, or a recipe such as `recipes/os_patch.yml`. A relative path is looked for in the working folder, then beside your playbook.",
  },
  upgrade_handlers: {
    type: "str",
    description: "A file of handlers for those tasks. For the playbook only, as an extra variable.",
  },
  hooks: {
    type: "dict",
    default: {},
    description:
      "Task files to run at `preflight`, `prepare`, `before_drain`, `after_uncordon`, `after_control_plane`, `on_failure` and `on_finish`.",
  },
  name: {
    type: "raw",
    default: "",
    description:
      "The roll's name, such as `2027-01-patching`. A run joins only the roll of that name, and never repeats a node that it has done.",
  },
  target_version: {
    type: "raw",
    default: "",
    description:
      'The kubelet version that nodes must come back at, as a string: `"1.34"` or `v1.34.3`. Nodes already at it are left out.',
  },
  selector: {
    type: "str",
    default: "",
    description: "A label selector. Only hosts whose nodes match are upgraded.",
  },
  needed: {
    type: "bool",
    default: true,
    description: "False leaves this host out of the roll. A `preflight` task may set it.",
  },
  canary: {
    type: "str",
    default: "",
    description: "The worker to take first, by its host's or node's name.",
  },
  max_unavailable: {
    type: "raw",
    default: 1,
    description:
      "Nodes out at once: a count, or a percentage of the hosts, rounded down. A host may have a lower one of its own.",
  },
  pools: {
    type: "raw",
    default: [],
    description:
      "Groups of workers in the order that they go, each `{selector, max_unavailable, soak}`. Other workers go last.",
  },
  drain: {
    type: "raw",
    default: {},
    description:
      "Arguments of the `drain` module. `ignore_daemonsets` is on; `force` and `delete_emptydir_data` are off.",
  },
  accept: {
    type: "raw",
    default: [],
    description: "Findings to go ahead past, each `CODE` or `CODE:PATTERN`.",
  },
  on_blocked: {
    type: "str",
    default: "stop",
    description: "`stop`, or `skip`: put a blocked node back, upgrade the others, and fail at the end.",
  },
  gates: {
    type: "raw",
    default: [],
    description: "Your own gates, which must be open before and after each wave.",
  },
  skip_gates: { type: "raw", default: [], description: "The names of built-in gates to leave out." },
  soak: {
    type: "raw",
    default: 0,
    description: "How long gates, nodes and workloads must stay good after each wave.",
  },
  pause_after: {
    type: "raw",
    default: [],
    description: "`canary`, `control_plane`, or a list of both: pause once there, as `slipway pause` would.",
  },
  window: {
    type: "raw",
    default: "",
    description:
      'When waves may run, such as `{days: [sat, sun], start: "22:00", end: "05:00", timezone: Europe/Berlin}`.',
  },
  timeout: {
    type: "raw",
    default: "{{ slipway_drain.timeout | default('10m') }}",
    description:
      "The limit of each wait, and of a drain's time without progress, in which a wait for a Job does not count: the drain's `timeout`, or 10 minutes.",
  },
  prefer_upgraded: {
    type: "bool",
    default: true,
    description: "Steer evicted pods to upgraded nodes, so that most are evicted only once.",
  },
  exclude_from_load_balancers: {
    type: "raw",
    default: "auto",
    description:
      "Whether a node leaves the load balancers while it is upgraded. `auto`: where the cluster has a Service of type LoadBalancer.",
  },
  load_balancer_wait: {
    type: "raw",
    default: "30s",
    description: "How long a load balancer needs to let go of a node, or to take it back.",
  },
  report: {
    type: "str",
    default: "",
    description:
      "A path for an HTML page: the plan under `--check` or if it is not feasible, and otherwise the record.",
  },
  node_name: {
    type: "raw",
    description:
      "The host's node: its name, hostname label or address, in any case. If not set, the host's name and then `ansible_host` are tried.",
  },
  mountinfo_path: {
    type: "str",
    default: "/proc/1/mountinfo",
    description: "The node's mount table, read with `become` if it is hidden. Empty consults the API alone.",
  },
  boot_id_path: {
    type: "str",
    default: "/proc/sys/kernel/random/boot_id",
    description: "The host's boot ID, by which statuses from before a reboot are told from new ones.",
  },
  kubeconfig: {
    type: "raw",
    default: "",
    description: "The kubeconfig, as a path on the delegate or a mapping. By default, as kubectl finds it.",
  },
  kubeconfig_from: {
    type: "raw",
    default: "",
    description:
      "An inventory pattern of control-plane hosts, from which to take the admin's kubeconfig instead.",
  },
  context: { type: "str", default: "", description: "The kubeconfig's context." },
  delegate: { type: "str", default: "localhost", description: "Where the modules run, without `become`." },
  namespace: {
    type: "str",
    default: "kube-system",
    description: "Where the roll's lock, record and history are kept.",
  },
  lock_duration: {
    type: "raw",
    default: "1h",
    description:
      "With a remote delegate, how long the lock outlives a dead run; make it longer than your tasks take. Otherwise it is 30 s at most.",
  },
  takeover: {
    type: "bool",
    default: false,
    description: "Take the lock from another run, which then stops.",
  },
} as const satisfies Record<string, Variable>;

/** What the role offers to tasks, or takes from them. */
const exchanged = ["node", "outcome", "warnings"];

/** Every name that follows `slipway_`. */
export const knownVariables = [...Object.keys({ ...roleVariables, ...recipeVariables }), ...exchanged].sort();
