import * as vscode from "vscode";
import { Owner } from "./ui";

export type Row = vscode.TreeItem & { children?: Row[] };

/** What a tree view shows. While VS Code redraws a level it passes no row to the buttons there, so rows that stay are updated in place. */
export class Rows extends Owner implements vscode.TreeDataProvider<Row> {
  private readonly changed = this.own(new vscode.EventEmitter<Row[] | undefined>());
  readonly onDidChangeTreeData = this.changed.event;
  private shown: Row[] = [];

  getTreeItem(row: Row): Row {
    return row;
  }

  getChildren(parent?: Row): Row[] {
    return parent ? (parent.children ?? []) : this.shown;
  }

  draw(rows: Row[]): void {
    if (outline(rows) !== outline(this.shown)) {
      this.shown = rows;
      return this.changed.fire(undefined);
    }
    const updated = update(this.shown, rows);
    if (updated.length > 0) this.changed.fire(updated);
  }
}

function looks(row: Row): string {
  return JSON.stringify({ ...row, children: undefined });
}

function outline(rows: Row[] = []): string {
  return JSON.stringify(rows.map((row) => row.id ?? looks(row)));
}

/** Copies rows of the same outline onto those that are shown, and returns the ones to redraw. */
function update(shown: Row[] = [], rows: Row[] = []): Row[] {
  return shown.flatMap((row, index) => {
    const { children, ...fresh } = rows[index] ?? {};
    if (outline(children) !== outline(row.children)) return [Object.assign(row, fresh, { children })];
    return [...(looks(fresh) === looks(row) ? [] : [Object.assign(row, fresh)]), ...update(row.children, children)];
  });
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color === undefined ? undefined : new vscode.ThemeColor(color));
}
