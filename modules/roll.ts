import { advanceWithKeeper } from "../src/ansible/keeper.ts";
import { answer, serve } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/roll.ts";
import { roleCommand } from "../src/options/role/protocol.ts";
import { asVariable } from "../src/options/spelling.ts";
import { roll } from "../src/steps/roll/roll.ts";

serve((given, signal) =>
  given.step === "advance" || given.step === "keep"
    ? answer(roleCommand, advanceWithKeeper, given, signal, asVariable)
    : answer(command, roll, given, signal),
);
