import { type Listed, ListView } from "../listView";
import type { Snapshot } from "../protocol";
import { icon } from "../rows";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { count, joined, oneLine, size } from "../text";
import { ask, type Commands, confirm, Owner, pick, setContext, tell } from "../ui";

/** The selected session's snapshots. */
export class Snapshots extends Owner {
  constructor(private readonly sessions: Sessions) {
    super();
    const key = () => [sessions.selected?.snapshots, sessions.selected?.snapshotBytes, sessions.all.length];
    this.own(new ListView("snapshots", sessions, { key, load: () => this.load() }));
    this.own(sessions.onDidChange(() => setContext("hasSnapshots", Boolean(sessions.selected?.snapshots))));
  }

  readonly commands: Commands = {
    takeSnapshot: async (ref?: SessionRef) => {
      const session = await this.sessions.resolve(ref);
      const label = await ask("A label to know the snapshot by. It may be empty.", { optional: true });
      const { snapshotId, bytes } = await this.sessions.server.call("snapshot/create", { sessionId: session.id, label }, `Taking a snapshot of ${titleOf(session)}`);
      tell("info", `The snapshot takes ${size(bytes)}.`, { Fork: ["berth.forkSession", { sessionId: session.id, snapshotId }] });
    },
    deleteSnapshot: async (ref?: SessionRef & { snapshot?: Snapshot }) => {
      const [{ id: sessionId }, { server }] = [await this.sessions.resolve(ref), this.sessions];
      const options = async () => (await server.call("snapshot/list", { sessionId })).snapshots.map((each) => ({ value: each, name: nameOf(each), description: factsOf(each) }));
      const snapshot = ref?.snapshot ?? (await pick("Delete which snapshot?", await options(), "the session has no snapshot"));
      await confirm(`Delete the snapshot “${nameOf(snapshot)}”?`, "It is gone for good. Sessions that were forked from it keep working.", "Delete");
      await server.call("snapshot/delete", { sessionId, snapshotId: snapshot.snapshotId }, "Deleting the snapshot");
    },
  };

  private async load(): Promise<Listed> {
    const sessionId = this.sessions.selected?.id;
    if (!sessionId) return { rows: [] };
    const { snapshots, totalBytes } = await this.sessions.server.call("snapshot/list", { sessionId });
    const rows = snapshots.reverse().map((snapshot) => ({
      sessionId, snapshot, snapshotId: snapshot.snapshotId, id: snapshot.snapshotId, label: nameOf(snapshot), description: factsOf(snapshot),
      iconPath: icon(snapshot.automatic ? "history" : "device-camera"),
    }));
    return { rows, description: size(totalBytes) };
  }
}

function nameOf({ label, turnId }: Snapshot): string {
  return oneLine(label ?? (turnId ? `After ${turnId}` : "Before the first turn"));
}

function factsOf({ bytes, automatic, forks = [], createdAt }: Snapshot): string {
  return joined(size(bytes), automatic && "automatic", forks.length > 0 && count(forks.length, "fork"), new Date(createdAt).toLocaleString());
}
