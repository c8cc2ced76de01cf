import type { ErrorData, ErrorKind } from "./protocol";

/** An error to put before the user: the server's, or the extension's own. */
export class Failure extends Error {
  /** The session that the failed request named. */
  sessionId?: string;

  constructor(message: string, readonly data: ErrorData = { kind: "failed" }) {
    super(message);
  }
}

/** The user backed out, which needs no message. */
export function cancelled(): never {
  throw new Failure("Cancelled", { kind: "cancelled" });
}

export function isKind(error: unknown, kind: ErrorKind): error is Failure {
  return error instanceof Failure && error.data.kind === kind;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

export function explain(error: unknown): string {
  if (!(error instanceof Failure)) return error instanceof Error ? error.message : String(error);
  return [sentence(error.message), ...(error.data.items ?? []), error.data.hint].filter(Boolean).join("\n");
}
