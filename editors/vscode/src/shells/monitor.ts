import * as vscode from "vscode";
import { type Listed, ListView } from "../listView";
import type { Session, Shell } from "../protocol";
import { icon, type Row } from "../rows";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { count, duration, joined, oneLine, plain, size } from "../text";
import { type Commands, Owner, pick } from "../ui";
import { ShellOutput } from "./output";

interface ShellRef {
  shell?: Shell;
}

const stateIcons = { running: icon("play-circle", "testing.iconPassed"), idle: icon("terminal"), exited: icon("debug-stop"), lost: icon("debug-disconnect") };

/** The agents' lasting shells in this window's sessions: a count in the status bar, and a list. */
export class ShellMonitor extends Owner {
  private readonly view: ListView;
  private readonly outputs = new Map<string, vscode.Terminal>();

  constructor(private readonly sessions: Sessions) {
    super();
    this.view = this.own(new ListView("shells", sessions, { load: () => this.load(), key: () => this.active(), pollMs: 2000 }));
    const item = this.own(vscode.window.createStatusBarItem("shells", vscode.StatusBarAlignment.Left, 9));
    Object.assign(item, { name: "Berth Shells", command: "berth.showShells", tooltip: "The agents' shells. An idle one uses resources until it is stopped." });
    this.own(sessions.onDidChange(() => {
      item.text = `$(terminal) ${count(this.active(), "shell")}`;
      if (this.active() > 0) item.show();
      else item.hide();
    }));
    this.own(vscode.window.onDidCloseTerminal((closed) => this.outputs.forEach((terminal, key) => terminal === closed && this.outputs.delete(key))));
  }

  readonly commands: Commands = {
    showShells: async (ref?: SessionRef) => {
      if (ref?.sessionId) this.sessions.select(ref.sessionId);
      await this.view.show();
    },
    followShell: async (ref?: ShellRef) => {
      const { sessionId, id: shellId, command } = ref?.shell ?? (await this.pickShell("Follow which shell?", () => true));
      const key = JSON.stringify([sessionId, shellId]);
      const terminal = this.outputs.get(key) ?? vscode.window.createTerminal({
        name: `${shellId}: ${oneLine(command, 30)}`, iconPath: icon("eye"), location: vscode.TerminalLocation.Editor, isTransient: true,
        pty: new ShellOutput(this.sessions.server, { sessionId, shellId }),
      });
      this.outputs.set(key, terminal);
      terminal.show(true);
    },
    stopShell: async (ref?: ShellRef) => {
      const { sessionId, id: shellId } = ref?.shell ?? (await this.pickShell("Stop which shell?", isActive));
      await this.sessions.server.call("shell/stop", { sessionId, shellId }, "Stopping the shell");
      await this.view.refresh();
    },
  };

  private watched(): Session[] {
    return this.sessions.all.filter((session) => this.sessions.concernsWindow(session));
  }

  private active(): number {
    return this.watched().reduce((sum, { activeShells = 0 }) => sum + activeShells, 0);
  }

  private async shells(): Promise<{ session: Session; shells: Shell[] }[]> {
    const { shells } = await this.sessions.server.call("shell/list", {});
    return this.watched().map((session) => ({ session, shells: shells.filter(({ sessionId }) => sessionId === session.id) })).filter((group) => group.shells.length > 0);
  }

  private async pickShell(question: string, wanted: (shell: Shell) => boolean): Promise<Shell> {
    const options = (await this.shells()).flatMap(({ session, shells }) =>
      shells.filter(wanted).map((shell) => ({ value: shell, name: shell.command || shell.id, description: titleOf(session), detail: factsOf(shell) })));
    return pick(question, options, "there is no such shell");
  }

  private async load(): Promise<Listed> {
    const rows = (await this.shells()).map(({ session, shells }): Row => ({
      id: JSON.stringify([session.id]), label: titleOf(session), collapsibleState: vscode.TreeItemCollapsibleState.Expanded, children: shells.map(shellRow),
    }));
    return { rows, message: rows.length > 0 ? undefined : "No agent of this project has started a lasting shell." };
  }
}

function isActive({ state }: Shell): boolean {
  return state === "running" || state === "idle";
}

function factsOf(shell: Shell): string {
  const { state, exitCode, ageSeconds, idleSeconds, cpuPercent, memoryBytes } = shell;
  const use = isActive(shell) ? [`quiet for ${duration(idleSeconds)}`, `${Math.round(cpuPercent)}% CPU`, size(memoryBytes)] : [];
  return joined(state, exitCode !== undefined && `exit ${exitCode}`, `${duration(ageSeconds)} old`, ...use);
}

function shellRow(shell: Shell): Row & ShellRef {
  return {
    shell, id: JSON.stringify([shell.sessionId, shell.id]), label: oneLine(shell.command, 60) || shell.id, description: factsOf(shell),
    tooltip: plain(`${shell.id} (${shell.mode})\n${shell.command}`), iconPath: stateIcons[shell.state], contextValue: isActive(shell) ? "activeShell" : undefined,
    command: { command: "berth.followShell", title: "Follow", arguments: [{ shell }] },
  };
}
