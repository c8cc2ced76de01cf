import * as vscode from "vscode";
import { cancelled, Failure } from "../failure";
import { boxPath, boxScheme } from "../files/uri";
import type { NewSessionPanel } from "../forms/newSession";
import type { AnswerParams, Attachment, Session } from "../protocol";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { ask, type Commands, pick } from "../ui";
import type { ChatView } from "./view";

/** The server's limit for all images of a prompt. A larger file is not even read. */
const maxImageBytes = 10 << 20;
const imageTypes = ["png", "jpg", "jpeg", "gif", "webp"];

export function chatCommands(sessions: Sessions, chat: ChatView, newSession: NewSessionPanel): Commands {
  async function attach(...attachments: Attachment[]): Promise<void> {
    const session = sessions.selected ?? await pick<Session | undefined>("Add it to which session's prompt?", [
      ...(await sessions.options()), { value: undefined, name: "New Session", icon: "add" },
    ]);
    await (session ? chat.open(session.id, attachments) : newSession.open(attachments));
  }

  return {
    openChat: async (ref?: SessionRef) => chat.open((await sessions.resolve(ref)).id),
    async sendPrompt() {
      const session = await sessions.resolve();
      const prompt = await ask(`A prompt for ${titleOf(session)}, in ${session.environment}`);
      await sessions.server.call("turn/start", { sessionId: session.id, prompt });
    },
    async answerQuestion(answer?: AnswerParams) {
      if (answer) return sessions.server.call("question/answer", answer);
      const session = await sessions.resolve();
      if (session.questions.length === 0) throw new Failure(`“${titleOf(session)}” has no open question`);
      return chat.open(session.id);
    },
    attachSelection: () => attach(...selections()),
    attachFile: async (uri?: unknown) => attach(await file(uri instanceof vscode.Uri ? uri : activeEditor().document.uri)),
    attachDiagnostics: () => attach(diagnostics()),
    attachImage: async () => attach(await image(await browseImage())),
    async attach() {
      await vscode.commands.executeCommand(await pick("Add what to the prompt?", [
        { value: "berth.attachSelection", name: "Selection", icon: "selection" },
        { value: "berth.attachFile", name: "Current File", icon: "file" },
        { value: "berth.attachDiagnostics", name: "Problems of the Current File", icon: "warning" },
        { value: "berth.attachImage", name: "Image", icon: "file-media" },
      ]));
    },
  };
}

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Failure("no file is open in an editor");
  return editor;
}

function pathOf(uri: vscode.Uri): string {
  return uri.scheme === boxScheme ? boxPath(uri) : uri.fsPath;
}

function selections(): Attachment[] {
  const { document, selections: all } = activeEditor();
  const chosen = all.filter((selection) => !selection.isEmpty);
  if (chosen.length === 0) throw new Failure("nothing is selected");
  return chosen.map((range) => ({
    kind: "selection", path: pathOf(document.uri), text: document.getText(range),
    startLine: range.start.line + 1, endLine: range.end.line + (range.end.character > 0 ? 1 : 0),
  }));
}

async function file(uri: vscode.Uri): Promise<Attachment> {
  if (imageTypes.some((type) => uri.path.toLowerCase().endsWith(`.${type}`))) return image(uri);
  return { kind: "file", path: pathOf(uri), text: (await vscode.workspace.openTextDocument(uri)).getText() };
}

function diagnostics(): Attachment {
  const { uri } = activeEditor().document;
  const lines = vscode.languages.getDiagnostics(uri).map(({ range: { start }, severity, message, source }) =>
    `${start.line + 1}:${start.character + 1}: ${vscode.DiagnosticSeverity[severity].toLowerCase()}: ${message.replace(/\s+/g, " ")}${source ? ` (${source})` : ""}`);
  if (lines.length === 0) throw new Failure("this file has no problems");
  return { kind: "diagnostics", path: pathOf(uri), text: lines.join("\n") };
}

async function browseImage(): Promise<vscode.Uri> {
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  return (await vscode.window.showOpenDialog({ title: "Add an image to the prompt", defaultUri, filters: { Images: imageTypes } }))?.[0] ?? cancelled();
}

async function image(uri: vscode.Uri): Promise<Attachment> {
  if ((await vscode.workspace.fs.stat(uri)).size > maxImageBytes) throw new Failure("a prompt can hold 10 MiB of images, and this one is larger");
  return { kind: "image", path: pathOf(uri), data: Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64") };
}
