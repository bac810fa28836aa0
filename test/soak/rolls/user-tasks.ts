import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../../sandbox/api.ts";
import { temporaryFolder } from "../../support/process.ts";

/** A line of the log that the user's tasks write. */
export interface TaskStart {
  task: "prepare" | "check" | "patch";
  node: string;
  run: number;
}

export type Reply = "changed" | "unchanged" | "fail";

/**
 * The user's upgrade. Each task writes a line to a log and waits for a reply, so that the soak can look at the
 * cluster, and interfere, at the very time when the task runs.
 */
export class UserTasks {
  readonly folder = temporaryFolder();
  /** What `onTask` threw. */
  readonly errors: unknown[] = [];
  private readonly log = join(this.folder, "log");
  private readonly timer: NodeJS.Timeout;
  private answered = 0;

  constructor(onTask: (start: TaskStart) => Promise<Reply>) {
    writeFileSync(this.log, "");
    const answer = async (line: string): Promise<void> => {
      const [task, node, run, id] = line.split(" ");
      const reply = await onTask({ task, node, run: Number(run) } as TaskStart).catch((error: unknown) => {
        this.errors.push(error);
        return "fail";
      });
      const path = join(this.folder, id!);
      writeFileSync(`${path}.new`, reply);
      renameSync(`${path}.new`, path);
    };
    this.timer = setInterval(() => {
      const lines = readFileSync(this.log, "utf8").split("\n").slice(this.answered, -1);
      this.answered += lines.length;
      for (const line of lines) void answer(line);
    }, 100);
  }

  task(task: TaskStart["task"]): Manifest {
    const id = `${task}-{{ inventory_hostname }}-{{ soak_run }}-$$`;
    const reply = join(this.folder, id);
    const script = [
      `echo ${task} {{ inventory_hostname }} {{ soak_run }} ${id} >> ${this.log}`,
      `while [ -e ${this.log} ] && [ ! -e ${reply} ]; do sleep 0.2; done`,
      `cat ${reply}`,
    ];
    return {
      name: task,
      "ansible.builtin.raw": script.join("; "),
      register: "soak_reply",
      changed_when: "soak_reply.stdout == 'changed'",
      failed_when: "soak_reply.stdout == 'fail'",
    };
  }

  /** Writes a task file. A later call may give the same name other tasks, as a user who fixes it would. */
  write(name: string, tasks: Manifest[]): string {
    writeFileSync(join(this.folder, name), JSON.stringify(tasks));
    return join(this.folder, name);
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
