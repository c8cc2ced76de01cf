import * as vscode from "vscode";
import { explain } from "./failure";
import type { Sessions } from "./sessions/sessions";
import { plain } from "./text";
import { Owner, setContext } from "./ui";

export type Row = vscode.TreeItem & { children?: Row[] };

export interface Listed {
  rows: Row[];
  /** Beside the view's name. */
  description?: string;
  /** Above the rows. */
  message?: string;
}

interface Source {
  load: () => Promise<Listed> | Listed;
  /** The list is loaded again whenever this changes. */
  key: () => unknown;
  /** For what no notification announces. */
  pollMs?: number;
}

/** A tree view of something that the server lists. It asks only while it is visible. */
export class ListView extends Owner implements vscode.TreeDataProvider<Row> {
  private readonly changed = this.own(new vscode.EventEmitter<Row[] | undefined>());
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private rows: Row[] = [];
  private loads = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly name: string, sessions: Sessions, private readonly source: Source) {
    super();
    this.view = this.own(vscode.window.createTreeView(`berth.${name}`, { treeDataProvider: this }));
    let loadedKey: string | undefined;
    this.own(sessions.onDidChange(() => {
      const key = JSON.stringify([sessions.selected?.id, source.key()]);
      if (key !== loadedKey) void this.refresh();
      loadedKey = key;
    }));
    this.own(this.view.onDidChangeVisibility(() => void this.refresh()));
    this.own({ dispose: () => this.abandon() });
  }

  /** Views in the panel stay out of the way until they are first asked for. */
  async show(): Promise<void> {
    await setContext(`asked.${this.name}`, true);
    await vscode.commands.executeCommand(`berth.${this.name}.focus`);
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  getChildren(parent?: Row): Row[] {
    return parent ? (parent.children ?? []) : this.rows;
  }

  async refresh(): Promise<void> {
    const load = this.abandon();
    if (!this.view.visible) return;
    let listed: Listed;
    try {
      listed = await this.source.load();
    } catch (error) {
      listed = { rows: [], message: explain(error) };
    }
    if (load !== this.loads) return;
    this.view.description = listed.description;
    this.view.message = listed.message && plain(listed.message);
    this.draw(listed.rows);
    if (this.source.pollMs) this.timer = setTimeout(() => void this.refresh(), this.source.pollMs);
  }

  /** While a whole tree is redrawn, VS Code passes no row to a row's button. So rows that stay are updated in place. */
  private draw(rows: Row[]): void {
    if (outline(rows) !== outline(this.rows)) {
      this.rows = rows;
      return this.changed.fire(undefined);
    }
    const updated = update(this.rows, rows);
    if (updated.length > 0) this.changed.fire(updated);
  }

  /** Drops the load that is on its way, and numbers the next. */
  private abandon(): number {
    clearTimeout(this.timer);
    return ++this.loads;
  }
}

function outline(rows: Row[]): string {
  return JSON.stringify(rows.map((row) => [row.id ?? row, outline(row.children ?? [])]));
}

/** Copies rows of the same outline onto those that are shown, and returns the ones that changed. */
function update(shown: Row[], rows: Row[]): Row[] {
  return shown.flatMap((row, index) => {
    const { children = [], ...fresh } = rows[index] ?? {};
    const differs = JSON.stringify(fresh) !== JSON.stringify({ ...row, children: undefined });
    return [...(differs ? [Object.assign(row, fresh)] : []), ...update(row.children ?? [], children)];
  });
}

export function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color === undefined ? undefined : new vscode.ThemeColor(color));
}
