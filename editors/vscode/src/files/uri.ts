import * as vscode from "vscode";

export const boxScheme = "berth-box";

const drive = /^\/?([A-Za-z]:[\\/].*)$/s;

/** A file in a session's box. A Windows guest's `C:\a` becomes `/C:/a`. */
export function boxUri(sessionId: string, path: string): vscode.Uri {
  return vscode.Uri.from({ scheme: boxScheme, query: sessionId, path: path.startsWith("/") ? path : `/${path.replaceAll("\\", "/")}` });
}

export function boxPath(uri: vscode.Uri): string {
  return drive.exec(uri.path)?.[1] ?? uri.path;
}
