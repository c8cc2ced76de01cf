import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { explain } from "../failure";
import type { TerminalOpenParams } from "../protocol";
import { icon } from "../rows";
import type { Server } from "../server/server";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { oneLine } from "../text";
import { background, type Commands, Owner } from "../ui";
import { remark } from "./output";

/** The user's own shell in a box. */
class BoxTerminal extends Owner implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.written.event;
  private readonly exited = new vscode.EventEmitter<void>();
  readonly onDidClose = this.exited.event;
  private readonly terminalId = randomUUID();
  private state: "new" | "open" | "ended" = "new";

  constructor(private readonly server: Server, private readonly place: Pick<TerminalOpenParams, "sessionId" | "cwd">) {
    super();
  }

  open(size?: vscode.TerminalDimensions): void {
    const { server, terminalId } = this;
    this.state = "open";
    this.own(server.on("terminal/didOutput", (output) => output.terminalId === terminalId && this.written.fire(output.text)));
    this.own(server.on("terminal/didExit", (exit) => exit.terminalId === terminalId && this.end(exit.error)));
    this.own(server.onDidChange(() => this.end("The Berth server stopped, and this terminal with it.")));
    server.call("terminal/open", { ...this.place, terminalId, columns: size?.columns, rows: size?.rows }).catch((error: unknown) => this.end(explain(error)));
  }

  handleInput(text: string): void {
    if (this.state === "ended") this.exited.fire();
    else background(this.server.call("terminal/write", { terminalId: this.terminalId, text }));
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    // It fails only for a terminal that has just ended, which says so itself.
    if (this.state === "open") this.server.call("terminal/resize", { terminalId: this.terminalId, columns, rows }).catch(() => undefined);
  }

  close(): void {
    this.dispose();
    if (this.state === "open") background(this.server.call("terminal/close", { terminalId: this.terminalId }));
  }

  private end(why?: string): void {
    this.state = "ended";
    this.dispose();
    if (why) this.written.fire(remark(`${why}\nPress a key to close.`));
    else this.exited.fire();
  }
}

export function terminalCommands(sessions: Sessions): Commands {
  return {
    async openTerminal(ref?: SessionRef & { path?: string; repository?: string }) {
      const session = await sessions.resolve(ref);
      const pty = new BoxTerminal(sessions.server, { sessionId: session.id, cwd: ref?.path ?? ref?.repository });
      vscode.window.createTerminal({ name: `Box: ${oneLine(titleOf(session), 30)}`, iconPath: icon("vm"), isTransient: true, pty }).show();
    },
  };
}
