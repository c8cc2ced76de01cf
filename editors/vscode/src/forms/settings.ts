import type * as vscode from "vscode";
import { openPanel, type PageHost } from "../pages/page";
import type { FormParams } from "../protocol";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import type { Commands } from "../ui";

/** The tabs for the global settings and for a session's. The server says what is on them. */
export function settingsCommands(host: PageHost, sessions: Sessions): Commands {
  const panels = new Map<string | undefined, vscode.WebviewPanel>();

  function open(title: string, form: FormParams): void {
    const shown = panels.get(form.sessionId);
    if (shown) return shown.reveal();
    const { panel, page } = openPanel(host, "form", title, { methods: ["form/get", "form/save"], commands: ["connectAgent", "addConnector", "addMcpServer", "importMcpServers"] });
    panels.set(form.sessionId, panel);
    const draw = () => page.push("form", form);
    const deleted = host.server.on("session/didDelete", ({ sessionId }) => {
      if (sessionId === form.sessionId) panel.dispose();
    });
    page.onDidLoad(draw);
    panel.onDidChangeViewState(() => panel.visible && draw());
    panel.onDidDispose(() => {
      panels.delete(form.sessionId);
      deleted.dispose();
    });
  }

  return {
    settings: () => open("Berth Settings", { form: "settings" }),
    async sessionSettings(ref?: SessionRef) {
      const session = await sessions.resolve(ref);
      open(`Settings: ${titleOf(session)}`, { form: "session", sessionId: session.id });
    },
  };
}
