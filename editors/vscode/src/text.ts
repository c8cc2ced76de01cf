// Text from the box, made harmless for each place that would otherwise give it a meaning.

/* eslint-disable no-control-regex */
const terminalCodes = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const controls = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/* eslint-enable no-control-regex */

/** Drops terminal codes, control characters and the marks that reorder text. */
export function plain(text: string): string {
  return text.replace(terminalCodes, "").replace(/\r+\n?/g, "\n").replace(controls, "");
}

export function oneLine(text: string, limit = 200): string {
  const line = plain(text).replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

/** For notifications and progress, where `[a](command:b)` is a live link. */
export function withoutLinks(text: string): string {
  return plain(text).replaceAll("](", "]\u200b(");
}

/** For the status bar and pickers, where `$(name)` is an icon. */
export function label(text: string, limit?: number): string {
  return oneLine(text, limit).replaceAll("$(", "$\u200b(");
}

export function count(n: number, one: string, many = `${one}s`): string {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
}

/** A list for a dialog, which has room for only so many lines. */
export function listed(lines: string[], limit = 12): string {
  const shown = lines.slice(0, limit).map((line) => `• ${oneLine(line)}`);
  return [...shown, ...(lines.length > limit ? [`and ${lines.length - limit} more`] : [])].join("\n");
}

export function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
