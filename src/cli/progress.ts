import { groupBy, listed, printable, waitingLines } from "../core/text.ts";
import type { Progress } from "../ports.ts";

export interface Display {
  show(progress: Progress): void;
  end(): void;
}

type Screen = Pick<NodeJS.WriteStream, "write" | "isTTY" | "columns" | "rows">;

const REDRAW_MS = 100;
const LINE_MS = 1000;
const MOST_ROWS = 12;

/** Shows the newest progress at most every `ms`: at once, and then again when that time is up. */
function throttled(ms: number, draw: (progress: Progress) => void, clear?: () => void): Display {
  let timer: NodeJS.Timeout | undefined;
  let pending: Progress | undefined;
  function flush(): void {
    timer = pending && setTimeout(flush, ms);
    if (pending) draw(pending);
    pending = undefined;
  }
  return {
    show(progress) {
      pending = progress;
      if (!timer) flush();
    },
    end() {
      clearTimeout(timer);
      clear?.();
    },
  };
}

/** A block that is redrawn in place, and wiped at the end. */
function live(screen: Screen): Display {
  const started = Date.now();
  let height = 0;
  const wipe = (): string => (height > 0 ? `\x1b[${height}F\x1b[J` : "");
  function draw({ headline, waiting }: Progress): void {
    const width = Math.max(20, (screen.columns || 80) - 1);
    const room = Math.max(3, (screen.rows || 24) - 3);
    const rows = [
      `${headline} (${Math.round((Date.now() - started) / 1000)} s)`,
      ...waitingLines(waiting, MOST_ROWS),
    ];
    // Wrapped here, not by the terminal, so that the block's height is known.
    const lines = rows
      .flatMap((row) => printable(row).match(new RegExp(`.{1,${width}}`, "gu")) ?? [])
      .slice(0, room);
    screen.write(`${wipe()}${lines.join("\n")}\n`);
    height = lines.length;
  }
  return throttled(REDRAW_MS, draw, () => screen.write(wipe()));
}

/** Plain lines, each written when it first becomes true. */
function plain(screen: Screen): Display {
  let before = new Set<string>();
  return throttled(LINE_MS, ({ headline, waiting }) => {
    const reasons = [...groupBy(waiting, ({ reason }) => reason)].map(
      ([reason, alike]) =>
        `  ${listed(
          alike.map(({ name }) => name),
          3,
        )}: ${reason}`,
    );
    const lines = new Set([headline, ...reasons.slice(0, MOST_ROWS)]);
    for (const line of lines) if (!before.has(line)) screen.write(`${printable(line)}\n`);
    before = lines;
  });
}

export function displayOn(screen: Screen, terminal = process.env.TERM): Display {
  return screen.isTTY && terminal !== "dumb" ? live(screen) : plain(screen);
}
