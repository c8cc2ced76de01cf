import * as vscode from "vscode";
import type { Session } from "../protocol";
import { oneLine } from "../text";
import { type Buttons, Owner, tell } from "../ui";
import { titleOf } from "./describe";
import type { Sessions } from "./sessions";

/** Tells the user of turns that end, and questions that arrive, where they are not looking. */
export class Notices extends Owner {
  constructor(private readonly sessions: Sessions, private readonly chatShows: (sessionId: string) => boolean) {
    super();
    this.own(sessions.onDidUpdate(({ before, session }) => {
      if (!before || !sessions.concernsWindow(session) || this.isWatched(session)) return;
      const open = openTurns(session);
      const ended = openTurns(before).filter((turnId) => !open.includes(turnId)).at(-1);
      // Without an outcome there is nothing to say: the session is gone, or the server is.
      if (ended) this.turnEnded(session, ended).catch(() => undefined);
      for (const question of session.questions.filter(({ id }) => !before.questions.some((known) => known.id === id))) {
        tell("warning", `${titleOf(session)} asks: ${oneLine(question.title)}`, { Answer: ["berth.openChat", { sessionId: session.id }] });
      }
    }));
  }

  private isWatched(session: Session): boolean {
    return vscode.window.state.focused && this.chatShows(session.id);
  }

  private async turnEnded(session: Session, turnId: string): Promise<void> {
    const ref = { sessionId: session.id };
    const { stopReason, text } = await this.sessions.server.call("turn/wait", { ...ref, turnId });
    const buttons: Buttons = { "Open Chat": ["berth.openChat", ref] };
    if (stopReason === "end_turn") {
      if (session.repositories.some(({ folder }) => folder)) buttons["Review Changes"] = ["berth.review", ref];
      tell("info", `${titleOf(session)} finished its turn.`, buttons);
    } else if (stopReason !== "cancelled") {
      tell("warning", `${titleOf(session)} stopped: ${oneLine(text ?? stopReason)}`, buttons);
    }
  }
}

function openTurns({ turnId, queue }: Session): string[] {
  return [...(turnId ? [turnId] : []), ...queue.map((queued) => queued.turnId)];
}
