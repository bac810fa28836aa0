import { InputError } from "../../errors.ts";

export interface Mount {
  path: string;
  type: string;
  source: string;
  /** A stretch of this mount's line, as the table spells it, that the line of no other path has. */
  mark: string;
}

interface Format {
  name: string;
  read(line: string): Mount | undefined;
  /** How a line ends that has not been cut short. */
  ending: RegExp;
}

const MOUNTINFO = /^\d+ \d+ \d+:\d+ \S+ (\/[^ ]*) (\S)\S* (?:\S+ )*?- (\S+) ([^ ]*) \S/;
const MOUNTS = /^(?:([^ ]+) )?(\/[^ ]*) (\S+) r[ow]\b.* 0 0$/s;
const MOUNT_OUTPUT = /^(?:(.*?) )?on (\/.*) type (\S+) \(.*\)(?: \[.*\])?$/s;

const DELETED = ["//deleted", " (deleted)"];

/** The kernel writes a space, tab, newline or backslash as three octal digits. */
function unescape(text: string): string {
  if (!text.includes("\\")) return text;
  return text.replace(/\\([0-3][0-7]{2})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
}

/** A mount point that has been removed, or has gone stale, is still mounted. */
function mount(path: string, type: string, source: string, mark: string): Mount {
  const suffix = DELETED.find((one) => path.endsWith(one));
  return { path: suffix ? path.slice(0, -suffix.length) : path, type, source, mark };
}

const formats: Format[] = [
  {
    name: "mountinfo",
    ending: / r[ow](,.*[^,=])?$/s,
    read(line) {
      const [, path, option, type = "", source = ""] = MOUNTINFO.exec(line) ?? [];
      // The first letter of the options tells a mount point from the root of a bind mount, which a path follows.
      return path ? mount(unescape(path), type, unescape(source), ` ${path} ${option}`) : undefined;
    },
  },
  {
    name: "/proc/mounts",
    ending: /$/,
    read(line) {
      const [, source = "", path, type = ""] = MOUNTS.exec(line) ?? [];
      return path ? mount(unescape(path), type, unescape(source), ` ${path} ${type} `) : undefined;
    },
  },
  {
    name: "the output of mount",
    ending: /$/,
    read(line) {
      const [, source = "", path, type = ""] = MOUNT_OUTPUT.exec(line) ?? [];
      return path ? mount(path, type, source, ` on ${path} type `) : undefined;
    },
  },
];

/**
 * Reads mountinfo, /proc/mounts or the output of `mount`. Anything else is refused, as it would pass for
 * "nothing is mounted". No line is quoted: a wrong file may hold secrets, and so may mount options.
 */
export function parseMountTable(text: string, what = "the mount table"): Mount[] {
  const lines = text.split(text.includes("\n") ? "\n" : "\r").map((line) => line.trim());
  const first = lines.find(Boolean);
  if (!first) throw new InputError(`${what} is empty; a node always has mounts, so it was not read`);
  const format = formats.find((one) => one.read(first));
  if (!format) {
    throw new InputError(
      `${what} is not a mount table, or is cut off: line ${lines.indexOf(first) + 1} is not as in ` +
        "/proc/1/mountinfo, /proc/mounts or the output of mount",
    );
  }

  const last = lines.findLastIndex(Boolean);
  const mounts: Mount[] = [];
  for (const [index, line] of lines.entries()) {
    if (!line) continue;
    const read = format.read(line);
    if (index === last && !(read && format.ending.test(line)))
      throw new InputError(
        `${what} is cut off: its last line, ${index + 1}, is not a whole line of ${format.name}`,
      );
    if (!read) throw new InputError(`${what} is damaged: line ${index + 1} is not a line of ${format.name}`);
    mounts.push(read);
  }
  return mounts;
}

/** For `grep -F`. Only ASCII is sure to reach the node as the bytes that its table has. */
export function patternOf({ mark }: Mount): string {
  if (!/[^ -~]/.test(mark)) return mark;
  return mark.split(/[^ -~]+/).reduce((longest, run) => (run.length >= longest.length ? run : longest));
}
