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
export function listed(lines: string[], limit = 12, width?: number): string {
  const shown = lines.slice(0, limit).map((line) => `• ${oneLine(line, width)}`);
  return [...shown, ...(lines.length > limit ? [`and ${lines.length - limit} more`] : [])].join("\n");
}

export function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds: number): string {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
