import * as vscode from "vscode";
import { explain } from "../failure";
import type { ShellParams } from "../protocol";
import type { Server } from "../server/server";
import { plain, size } from "../text";

export function remark(text: string): string {
  return `\r\n\x1b[0;2m${plain(text).replaceAll("\n", "\r\n")}\x1b[0m\r\n`;
}

/** Follows the output of one of the agent's shells, in colour. It takes no input. */
export class ShellOutput implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.written.event;
  private readonly closed = new vscode.CancellationTokenSource();
  private offset?: number;
  private restarted?: vscode.Disposable;

  constructor(private readonly server: Server, private readonly shell: ShellParams) {}

  open(): void {
    this.written.fire("\x1b[?25l"); // No cursor, since nothing can be typed.
    void this.follow();
  }

  close(): void {
    this.closed.cancel();
    this.restarted?.dispose();
  }

  private async follow(): Promise<void> {
    const { token } = this.closed;
    this.restarted?.dispose();
    try {
      while (!token.isCancellationRequested) {
        const { offset } = this;
        const read = await this.server.call("shell/read", { ...this.shell, offset, color: true, wait: offset !== undefined }, undefined, token);
        if (offset !== undefined && read.dropped > offset) this.written.fire(remark(`${size(read.dropped - offset)} of output is no longer kept.`));
        this.written.fire(read.output.replaceAll("\n", "\r\n"));
        this.offset = read.nextOffset;
        if (read.more || (read.state !== "exited" && read.state !== "lost")) continue;
        return this.written.fire(remark(read.state === "lost" ? "The shell was lost when its box stopped." : `The shell ended with status ${read.exitCode ?? 0}.`));
      }
    } catch (error) {
      if (token.isCancellationRequested) return;
      this.written.fire(remark(explain(error)));
      this.restarted = this.server.onDidStart(() => void this.follow());
    }
  }
}
