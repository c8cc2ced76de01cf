import type { Pushes } from "../pages/messages";
import type { Server } from "../server/server";
import { Owner, report } from "../ui";

/** One session's events from the last page on: each once and in order, also across restarts of the server. */
export class Feed extends Owner {
  private lastSeq?: number;
  private closed = false;

  constructor(private readonly server: Server, readonly sessionId: string, private readonly deliver: (events: Pushes["events"]) => void) {
    super();
    this.own(server.onDidStart(() => void this.follow()));
    this.own(server.on("session/didAppend", (appended) => {
      const { lastSeq } = this;
      if (appended.sessionId !== sessionId || lastSeq === undefined) return;
      // What an earlier subscription still sends may overlap, or run ahead of the replay that is coming.
      const events = appended.events.filter(({ seq }) => seq > lastSeq);
      if (events[0]?.seq !== lastSeq + 1) return;
      this.lastSeq = lastSeq + events.length;
      deliver({ sessionId, events });
    }));
    void this.follow();
  }

  override dispose(): void {
    this.closed = true;
    super.dispose();
    // It fails only if the session or the server is gone, and the subscription with it.
    if (!this.server.problem) this.server.call("session/unsubscribe", { sessionId: this.sessionId }).catch(() => undefined);
  }

  private async follow(): Promise<void> {
    const { server, sessionId } = this;
    try {
      if (this.lastSeq === undefined) await this.loadEnd();
      if (!this.closed) await server.call("session/subscribe", { sessionId, after: this.lastSeq });
    } catch (error) {
      if (!this.closed && !server.problem) report(error);
    }
  }

  private async loadEnd(): Promise<void> {
    const { sessionId } = this;
    const { events } = await this.server.call("session/events", { sessionId, before: Number.MAX_SAFE_INTEGER });
    if (this.closed || this.lastSeq !== undefined) return;
    this.lastSeq = events.at(-1)?.seq ?? 0;
    this.deliver({ sessionId, events, reset: true });
  }
}
