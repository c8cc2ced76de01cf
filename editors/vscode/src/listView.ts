import * as vscode from "vscode";
import { explain } from "./failure";
import { type Row, Rows } from "./rows";
import type { Sessions } from "./sessions/sessions";
import { plain } from "./text";
import { Owner, setContext } from "./ui";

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
export class ListView extends Owner {
  private readonly rows = this.own(new Rows());
  private readonly view: vscode.TreeView<Row>;
  private loads = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly name: string, sessions: Sessions, private readonly source: Source) {
    super();
    this.view = this.own(vscode.window.createTreeView(`berth.${name}`, { treeDataProvider: this.rows }));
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
    this.rows.draw(listed.rows);
    if (this.source.pollMs) this.timer = setTimeout(() => void this.refresh(), this.source.pollMs);
  }

  /** Drops the load that is on its way, and numbers the next. */
  private abandon(): number {
    clearTimeout(this.timer);
    return ++this.loads;
  }
}
