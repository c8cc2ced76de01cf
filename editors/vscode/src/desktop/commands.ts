import * as vscode from "vscode";
import { explain } from "../failure";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { background, type Commands, tell } from "../ui";

/** The live desktop as an editor tab, and verifying by hand. */
export function desktopCommands(sessions: Sessions): Commands {
  const { server } = sessions;
  const panels = new Map<string, vscode.WebviewPanel>();

  async function frame(sessionId: string): Promise<string> {
    const { url } = await server.call("desktop/open", { sessionId }, "Starting the desktop");
    // In a remote window the address is on another machine than the page. code-server's mapping drops a path, so it is added afterwards.
    const { origin, pathname } = new URL(url);
    const forwarded = await vscode.env.asExternalUri(vscode.Uri.parse(origin, true));
    const address = new URL(vscode.Uri.joinPath(forwarded.with({ path: forwarded.path || "/" }), pathname).toString(true));
    return `<!DOCTYPE html><html lang="en"><head><meta name="referrer" content="no-referrer">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; frame-src ${address.origin}">
      <style>html, body, iframe { display: block; width: 100%; height: 100%; padding: 0; border: 0; }</style></head>
      <body><iframe title="The box's desktop" sandbox="allow-scripts allow-same-origin" src="${address.href}"></iframe></body></html>`;
  }

  function makePanel(sessionId: string, title: string): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel("berth.desktop", title, vscode.ViewColumn.Active, { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] });
    const listeners = vscode.Disposable.from(
      // The address dies with its server.
      server.onDidStart(() => background(frame(sessionId).then((html) => (panel.webview.html = html), (error: unknown) => {
        panel.dispose();
        tell("warning", `The desktop is closed. ${explain(error)}`);
      }))),
      server.on("session/didDelete", (deleted) => {
        if (deleted.sessionId === sessionId) panel.dispose();
      }));
    panel.onDidDispose(() => {
      panels.delete(sessionId);
      listeners.dispose();
    });
    panels.set(sessionId, panel);
    return panel;
  }

  return {
    async openDesktop(ref?: SessionRef) {
      const session = await sessions.resolve(ref);
      const html = await frame(session.id);
      const panel = panels.get(session.id) ?? makePanel(session.id, `Desktop: ${titleOf(session)}`);
      panel.webview.html = html;
      panel.reveal();
    },
    async verifyNow(ref?: SessionRef) {
      const { id: sessionId } = await sessions.resolve(ref);
      await server.call("qa/verify", { sessionId });
      await vscode.commands.executeCommand("berth.openChat", { sessionId });
    },
  };
}
