/** "1 pod", "3 pods". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** "a, b, c and 4 more". */
export function listed(names: readonly string[], most = 5): string {
  const shown = names.slice(0, most).join(", ");
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

/** The parts that there are, as one sentence. */
export function joined(parts: readonly (string | false | undefined)[], between = "; "): string {
  return parts.filter(Boolean).join(between);
}

/** An indented line for each of the first things that are waited for, and one that counts the others. */
export function waitingLines(waiting: readonly { name: string; reason: string }[], most: number): string[] {
  const lines = waiting.slice(0, most).map(({ name, reason }) => `  ${name}: ${reason}`);
  return waiting.length > most ? [...lines, `  and ${waiting.length - most} more`] : lines;
}

/** Spells out control and direction characters, so that text from elsewhere cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    /\s/.test(character) ? " " : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Undefined for a text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
