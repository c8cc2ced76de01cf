import { randomBytes } from "node:crypto";
import type * as vscode from "vscode";
import type { ChatView } from "../chat/view";
import { openPanel, type Page, type PageHost } from "../pages/page";
import type { Attachment, CreateParams } from "../protocol";
import { localFolders } from "../server/server";
import { reportFailed } from "../sessions/commands";
import { titleOf } from "../sessions/describe";
import { browseFolder, tell } from "../ui";

/** The New Session tab. It stays open until the session exists, so that a failure loses nothing typed. */
export class NewSessionPanel {
  private shown?: { panel: vscode.WebviewPanel; page: Page };

  constructor(private readonly host: PageHost, private readonly chat: ChatView) {}

  async open(attachments: Attachment[] = []): Promise<void> {
    const { panel, page } = (this.shown ??= this.make());
    panel.reveal();
    await page.ready;
    page.push("attach", { attachments });
    page.push("focus", {});
  }

  private make(): { panel: vscode.WebviewPanel; page: Page } {
    // One id for the tab: starting again after the server died cannot make a second session.
    const sessionId = randomBytes(4).toString("hex");
    const { panel, page } = openPanel(this.host, "newSession", "New Session", {
      methods: ["environment/list", "agent/list", "session/defaults", "form/get"],
      commands: ["connectAgent"],
      actions: {
        browseFolder: () => browseFolder("Copy into the box"),
        create: async (params: CreateParams) => {
          const session = await this.host.server.call("session/create", { ...params, sessionId }, "Starting the session");
          // A user who has moved on may be typing, and those keys must not reach the new session.
          const waiting = this.shown?.panel === panel && panel.active;
          panel.dispose();
          reportFailed(session, session.repositories);
          if (waiting) await this.chat.open(session.id);
          else tell("info", `“${titleOf(session)}” has started.`, { "Open Chat": ["berth.openChat", { sessionId: session.id }] });
        },
      },
    });
    page.onDidLoad(() => page.push("newSession", { folders: localFolders() }));
    panel.onDidDispose(() => (this.shown = undefined));
    return { panel, page };
  }
}
