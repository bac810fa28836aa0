/** An option with the value that it should get. Options have their module's names, without any nesting. */
export type Setting = { set: string; to: string | number | boolean } | { add: string; item: string };

/** Words, a setting, or the bare name of an option. */
export type RemedyPart = string | Setting | { option: string };

/** What to do about a finding. One that names no option can be a plain string. */
export type Remedy = string | RemedyPart[];

/** What a front calls an option: "surge", "--surge" or "slipway_drain.surge". */
export type Front = (option: string) => string;

/** `drain.timeout` is the drain's own, which the role keeps apart from that of its other steps. */
export const inModule: Front = (option) => option.slice(option.lastIndexOf(".") + 1);

function partsOf(remedy: Remedy): RemedyPart[] {
  return typeof remedy === "string" ? [remedy] : remedy;
}

/** One word for a POSIX shell. */
function shellWord(text: string): string {
  return /^[\w./:=@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** "--surge", or "--accept Downtime:shop/api". */
export function flagFor(setting: Setting, front: Front): string {
  if ("add" in setting) return `${front(setting.add)} ${shellWord(setting.item)}`;
  const { set, to } = setting;
  if (typeof to === "boolean") return to ? front(set) : `${front(set)}=false`;
  return `${front(set)} ${shellWord(String(to))}`;
}

function spellPart(part: RemedyPart, front: Front): string {
  if (typeof part === "string") return part;
  if ("option" in part) return front(part.option);
  const name = front("add" in part ? part.add : part.set);
  if (name.startsWith("--")) return `pass ${flagFor(part, front)}`;
  return "add" in part ? `add ${part.item} to ${name}` : `set ${name}: ${part.to}`;
}

export function spellRemedy(remedy: Remedy, front: Front = inModule): string {
  return partsOf(remedy)
    .map((part) => spellPart(part, front))
    .join("");
}
