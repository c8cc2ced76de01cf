import * as vscode from "vscode";
import type { Repository, Session } from "../protocol";
import { oneLine, plain } from "../text";
import { Owner } from "../ui";
import { sourceOf, stateOf, statusIcon, summaryOf, titleOf, unsavedWork } from "./describe";
import type { Sessions } from "./sessions";

export interface RepositoryRef {
  sessionId: string;
  repository?: string;
}

type Row = vscode.TreeItem & RepositoryRef;

/** The Sessions view: each session, its repositories, and their details. */
export class SessionTree extends Owner implements vscode.TreeDataProvider<Row> {
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly sessions: Sessions) {
    super();
    const view = this.own(vscode.window.createTreeView("berth.sessions", { treeDataProvider: this }));
    let drawn = "";
    this.own(sessions.onDidChange(() => {
      // A click on a row's button during a redraw loses its row, so the tree is redrawn only if it looks different.
      const looks = JSON.stringify(this.getChildren().map((row) => [row, this.getChildren(row)]));
      if (looks !== drawn) this.changed.fire();
      drawn = looks;
      const value = sessions.all.filter((session) => session.waiting).length;
      view.badge = { value, tooltip: "Sessions that wait for your answer" };
    }));
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  getChildren(parent?: Row): Row[] {
    if (!parent) return this.sessions.all.map((session) => sessionRow(session, session === this.sessions.selected));
    const session = this.sessions.get(parent.sessionId);
    if (!session) return [];
    const repository = session.repositories.find(({ name }) => name === parent.repository);
    if (!repository) return session.repositories.map((each) => repositoryRow(session, each));
    return details(session, repository).map(([icon, text]) => ({
      sessionId: session.id, label: oneLine(text), tooltip: plain(text), iconPath: new vscode.ThemeIcon(icon),
    }));
  }
}

function sessionRow(session: Session, selected: boolean): Row {
  const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
  const [sessionId, title] = [session.id, titleOf(session)];
  const color = session.status === "error" ? "errorForeground" : selected ? "textLink.foreground" : undefined;
  return {
    // A new id has the view draw the row afresh, so that a session unfolds when it is selected.
    sessionId, id: JSON.stringify([sessionId, selected]), label: title, description: summaryOf(session),
    tooltip: plain([title, summaryOf(session), session.error, authorOf(session)].filter(Boolean).join("\n")),
    iconPath: new vscode.ThemeIcon(statusIcon(session), color === undefined ? undefined : new vscode.ThemeColor(color)),
    collapsibleState: session.repositories.length === 0 ? None : selected ? Expanded : Collapsed,
    contextValue: [`session.${session.status}`, ...(session.lacks ?? []).map((feature) => `no-${feature}`)].join(" "),
    command: { command: "berth.openChat", title: "Open Chat", arguments: [{ sessionId }] },
  };
}

function repositoryRow(session: Session, repository: Repository): Row {
  const { name, state } = repository;
  const icon = state === "failed" ? new vscode.ThemeIcon("error", new vscode.ThemeColor("errorForeground"))
    : state !== "ready" ? new vscode.ThemeIcon("loading~spin")
    : unsavedWork(repository).length > 0 ? new vscode.ThemeIcon("circle-filled", new vscode.ThemeColor("list.warningForeground"))
    : new vscode.ThemeIcon(repository.folder ? "repo" : "repo-clone");
  return {
    sessionId: session.id, repository: name, id: JSON.stringify([session.id, name]),
    label: oneLine(name), description: oneLine(stateOf(repository)), iconPath: icon,
    tooltip: plain(details(session, repository).map(([, text]) => text).join("\n")),
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed, contextValue: `repository.${state}`,
  };
}

function authorOf({ gitAuthor }: Session): string | undefined {
  return gitAuthor && `Commits as ${gitAuthor.name} <${gitAuthor.email}>`;
}

function details(session: Session, repository: Repository): [icon: string, text: string][] {
  const all: [string, string | undefined][] = [
    ["error", repository.error],
    [repository.folder ? "folder" : "globe", sourceOf(repository)],
    ["person", authorOf(session)],
    ...(repository.leftOut ?? []).map((reason): [string, string] => ["warning", `Left out ${reason}`]),
  ];
  return all.filter((detail): detail is [string, string] => detail[1] !== undefined);
}
