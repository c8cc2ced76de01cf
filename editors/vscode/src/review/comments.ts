import * as vscode from "vscode";
import { Failure } from "../failure";
import type { ReviewComment } from "../protocol";
import { count } from "../text";
import { ask, type Commands, Owner, pick, setContext, tell } from "../ui";
import { addressOf } from "./review";
import type { Reviews } from "./reviews";
import type { ReviewScm } from "./scm";

/** Line comments on the box's side of a diff. They wait until the user sends them, as one prompt. */
export class Comments extends Owner {
  private readonly controller = this.own(vscode.comments.createCommentController("berth", "Berth Review"));
  private readonly threads = new Set<vscode.CommentThread>();

  constructor(private readonly reviews: Reviews, private readonly scm: ReviewScm) {
    super();
    reviews.hasUnsent = (sessionId) => this.threadsOf(sessionId).length > 0 || scm.feedbackFor(sessionId).trim() !== "";
    this.controller.options = { prompt: "Comment for the agent", placeHolder: "What should the agent change here?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => (this.takesComments(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : []),
    };
  }

  readonly commands: Commands = {
    addComment: async (reply?: Partial<vscode.CommentReply>) => {
      if (reply?.thread) return this.add(reply.thread, reply.text ?? "");
      const editor = vscode.window.activeTextEditor;
      if (!editor || !this.takesComments(editor.document.uri)) throw new Failure("put the cursor on the box's side of a diff under review");
      const { document: { uri }, selection } = editor;
      const text = await ask("A comment for the agent on these lines");
      this.add(this.controller.createCommentThread(uri, selection, []), text);
    },
    deleteComment: async (thread?: vscode.CommentThread) => {
      const options = [...this.threads].map((each) => ({ value: each, name: textOf(each), description: each.uri.path.slice(1) }));
      this.remove([thread ?? (await pick("Delete which comment?", options))]);
    },
    sendComments: () => this.send(),
  };

  private threadsOf(sessionId: string): vscode.CommentThread[] {
    return [...this.threads].filter(({ uri }) => addressOf(uri)?.sessionId === sessionId);
  }

  private takesComments(uri: vscode.Uri): boolean {
    const change = this.reviews.changeAt(uri);
    return Boolean(this.reviews.current?.isPull) && addressOf(uri)?.side === (change?.action === "delete" ? "before" : "after") && change !== undefined;
  }

  private add(thread: vscode.CommentThread, body: string): void {
    if (!body.trim()) throw new Failure("the comment is empty");
    thread.comments = [{ body, author: { name: "You" }, label: "not sent yet", mode: vscode.CommentMode.Preview }];
    thread.canReply = false;
    thread.label = "For the agent";
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.threads.add(thread);
    setContext("hasComments", true);
  }

  private remove(threads: vscode.CommentThread[]): void {
    for (const thread of threads) {
      this.threads.delete(thread);
      thread.dispose();
    }
    setContext("hasComments", this.threads.size > 0);
  }

  private async send(): Promise<void> {
    const { sessionId, planId } = this.reviews.require().plan;
    const threads = this.threadsOf(sessionId);
    const [comments, remarks] = [[] as ReviewComment[], [this.scm.summary?.value.trim()]];
    for (const thread of threads) {
      const [{ uri, range }, text] = [thread, textOf(thread)];
      const lines = range && { start: range.start.line, end: range.end.line + (range.isSingleLine || range.end.character > 0 ? 1 : 0) };
      const change = this.reviews.changeAt(uri);
      if (change) comments.push({ changeId: change.id, text, lines: change.binary || change.blocked ? undefined : lines });
      // The file was pulled meanwhile, so the plan no longer has it.
      else remarks.push(`${uri.path.slice(1)}${lines ? `:${lines.start + 1}` : ""}: ${text}`);
    }
    const summary = remarks.filter(Boolean).join("\n\n");
    if (comments.length === 0 && !summary) throw new Failure("there are no comments to send", { kind: "badState", hint: "Add one with the + beside a line of the diff." });
    await this.reviews.sessions.server.call("pull/comment", { planId, comments, summary });
    this.remove(threads);
    if (this.scm.summary) this.scm.summary.value = "";
    if (this.reviews.current?.plan.planId === planId && this.reviews.current.isEmpty) this.reviews.show(undefined);
    tell("info", `Sent ${threads.length > 0 ? count(threads.length, "comment") : "your feedback"} to the agent.`, { "Open Chat": ["berth.openChat", { sessionId }] });
  }
}

function textOf({ comments }: vscode.CommentThread): string {
  return comments.map(({ body }) => (typeof body === "string" ? body : body.value)).join("\n");
}
