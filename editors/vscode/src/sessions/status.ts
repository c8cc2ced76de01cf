import * as vscode from "vscode";
import { joined, label, plain } from "../text";
import { Owner } from "../ui";
import { isolationOf, statusIcon, summaryOf, titleOf } from "./describe";
import type { Sessions } from "./sessions";

/** Says which session and environment prompts go to. */
export class StatusItem extends Owner {
  private readonly item = this.own(vscode.window.createStatusBarItem("session", vscode.StatusBarAlignment.Left, 10));

  constructor(private readonly sessions: Sessions) {
    super();
    this.item.name = "Berth Session";
    this.own(sessions.onDidChange(() => this.draw()));
    this.own(sessions.server.onDidChange(() => this.draw()));
    this.draw();
    this.item.show();
  }

  private draw(): void {
    const { item, sessions: { selected, server: { problem } } } = this;
    item.command = problem ? "berth.showLog" : "berth.selectSession";
    item.backgroundColor = problem || selected?.waiting ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (problem) {
      item.text = "$(debug-disconnect) Berth: no server";
      item.tooltip = plain(problem);
    } else if (selected) {
      item.text = `$(${statusIcon(selected)}) ${label(titleOf(selected), 30)} · ${label(joined(selected.environment, isolationOf(selected)))}`;
      item.tooltip = plain(`Berth: prompts go to ${titleOf(selected)}\n${summaryOf(selected)}`);
    } else {
      item.text = "$(vm) Berth";
      item.tooltip = "No session is selected";
    }
  }
}
