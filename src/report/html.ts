import { printable } from "../core/text.ts";

/** Markup of our own. Everything else that goes into a page is text. */
export class Html {
  constructor(readonly source: string) {}
}

export type Content = Html | string | number | false | undefined | Content[];

function sourceOf(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join("");
  if (content === false || content === undefined) return "";
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function markup(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.map((part, index) => part + sourceOf(contents[index])).join(""));
}
