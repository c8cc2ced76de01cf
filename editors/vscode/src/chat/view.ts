import * as vscode from "vscode";
import { openLink } from "../files/open";
import { Page, type PageHost } from "../pages/page";
import type { Attachment } from "../protocol";
import type { Sessions } from "../sessions/sessions";
import { Owner } from "../ui";
import { Feed } from "./feed";

/** The chat view. It always shows the selected session. */
export class ChatView extends Owner implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private page?: Page;
  private feed?: Feed;
  private readonly resolved = this.own(new vscode.EventEmitter<Page>());

  constructor(private readonly host: PageHost, private readonly sessions: Sessions) {
    super();
    this.own(vscode.window.registerWebviewViewProvider("berth.chat", this, { webviewOptions: { retainContextWhenHidden: true } }));
    this.own(sessions.onDidChange(() => this.draw()));
    this.own(host.server.onDidChange(() => this.draw()));
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = new Page(this.host, view.webview, "chat", {
      methods: ["session/events", "session/commands", "turn/start", "turn/cancel", "question/answer", "file/search", "file/read"],
      commands: [
        "newSession", "selectSession", "resumeSession", "rebuildSession", "review", "attach", "connectAgent", "restartServer",
        "showTurnChanges", "rewind", "undoRewind", "openPort", "saveBoxFile",
      ],
      actions: { openLink: ({ sessionId, target }) => openLink(this.host.server, sessionId, target) },
    });
    this.view = view;
    this.page = page;
    page.onDidLoad(() => {
      this.endFeed();
      this.draw();
    });
    view.onDidDispose(() => {
      page.dispose();
      if (this.page !== page) return;
      this.endFeed();
      this.view = this.page = undefined;
    });
    this.resolved.fire(page);
  }

  shows(sessionId: string): boolean {
    return this.view?.visible === true && this.sessions.selected?.id === sessionId;
  }

  /** Selects the session, shows its chat and puts the cursor in the prompt. */
  async open(sessionId: string, attachments: Attachment[] = []): Promise<void> {
    this.sessions.select(sessionId);
    await vscode.commands.executeCommand("berth.chat.focus");
    const page = this.page ?? (await new Promise<Page>((resolve) => this.own(this.resolved.event(resolve))));
    await page.ready;
    page.push("attach", { sessionId, attachments });
    page.push("focus", {});
  }

  private draw(): void {
    const { page, sessions: { selected, server } } = this;
    if (!page) return;
    page.push("chat", { session: selected, problem: server.problem });
    if (this.feed?.sessionId === selected?.id) return;
    this.endFeed();
    if (selected) this.feed = new Feed(server, selected.id, (events) => page.push("events", events));
  }

  private endFeed(): void {
    this.feed?.dispose();
    this.feed = undefined;
  }
}
