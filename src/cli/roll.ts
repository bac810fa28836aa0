import { command as history } from "../options/commands/history.ts";
import { command as report } from "../options/commands/report.ts";
import { command as roll } from "../options/commands/roll.ts";
import { command as status } from "../options/commands/status.ts";
import { subcommand, type Subcommand } from "./subcommand.ts";

const steering = {
  command: roll,
  step: async () => (await import("../steps/roll/roll.ts")).roll,
  only: ["namespace", "timeout"],
};

/** The commands that watch and steer a roll, and that read its record. */
export const rollCommands: Record<string, Subcommand> = {
  status: subcommand({
    command: status,
    step: async () => (await import("../steps/record/follow.ts")).followStatus,
    examples: [
      ["status", "Each node's phase, who runs the roll, and what it waits for"],
      ["status --watch", "Follow the roll until its run ends"],
    ],
    present: async (result, view) => (await import("./status-text.ts")).presentStatus(result, view),
  }),
  pause: subcommand({
    ...steering,
    summary: "Stop the roll after its current wave, and hold it until slipway resume",
    preset: { step: "pause" },
    examples: [["pause", "Let the wave finish, and start no other"]],
  }),
  resume: subcommand({
    ...steering,
    summary: "Lift a pause, so that the playbook's next run goes on with the roll",
    preset: { step: "resume" },
    examples: [["resume", "Lift the pause; then run the playbook again"]],
  }),
  skip: subcommand({
    ...steering,
    summary: "Let the roll go on without a node; if that is half upgraded, it stays cordoned",
    operands: { label: "NODE", many: "nodes" },
    preset: { step: "skip" },
    only: ["namespace", "undo", "timeout"],
    examples: [
      ["skip node2", "Leave node2 out of the unfinished roll"],
      ["skip --undo node2", "Take it back in"],
    ],
  }),
  abort: subcommand({
    ...steering,
    summary: "Give a roll up: lift its cordons and surges, except on a node whose upgrade was not verified",
    preset: { step: "abort" },
    only: ["namespace", "all", "timeout"],
    examples: [["abort --dry-run --diff", "See which cordons would be lifted"]],
  }),
  history: subcommand({
    command: history,
    step: async () => (await import("../steps/record/report.ts")).history,
    examples: [["history", "When each roll ran, and how it ended"]],
    present: async (result, view) => (await import("./record-text.ts")).presentHistory(result, view),
  }),
  report: subcommand({
    command: report,
    step: async () => (await import("../steps/record/report.ts")).report,
    operands: { label: "NAME", one: "name" },
    ownFlags: { report: "Also write the record to this file, as one self-contained HTML page." },
    examples: [
      ["report", "The latest roll: each node's time, and each workload's fewest ready pods"],
      ["report --output json", "The same with every detail, for a script"],
    ],
    present: async (result, view) => (await import("./record-text.ts")).presentReport(result, view),
    checkFlags: async ({ report: path }, { kubeconfig }) => {
      if (path) (await import("./report-file.ts")).refuseToOverwrite(path, { kubeconfig });
    },
    save: async (result, { flags: { report: path } }) => {
      if (path) (await import("./record-text.ts")).saveReport(result, path);
    },
  }),
};
