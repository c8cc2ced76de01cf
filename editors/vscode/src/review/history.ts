import { pickRepository } from "../sessions/commands";
import { isUp } from "../sessions/describe";
import type { SessionRef } from "../sessions/sessions";
import type { RepositoryRef } from "../sessions/tree";
import { count, joined } from "../text";
import { ask, browseFolder, type Commands, pick, tell } from "../ui";
import { filesIn, leftAlone } from "./apply";
import { Unsaved } from "./buffers";
import type { Reviews } from "./reviews";

/** Undo, and the pull to a branch. Neither needs an open review. */
export function historyCommands(reviews: Reviews): Commands {
  const { sessions } = reviews;
  const { server } = sessions;

  async function pickPull(sessionId: string): Promise<string> {
    const pulls = (await server.call("pull/history", { sessionId })).pulls.filter(({ files, undone }) => undone < files);
    return pick("Undo which?", pulls.map(({ pullId, kind, files, undone, time, paths }) => ({
      value: pullId, name: `${kind} of ${count(files, "file")}`, detail: paths.join(", "),
      description: joined(new Date(time as string).toLocaleString(), undone > 0 && `${undone} already undone`),
    })), "there is nothing to undo");
  }

  return {
    async undo(ref?: SessionRef & { pullId?: string }) {
      const session = await sessions.resolve(ref);
      const pullId = ref?.pullId ?? (await pickPull(session.id));
      const { restored, skipped, buffers } = await server.call("pull/undo", { pullId, buffers: new Unsaved(session).buffers }, "Undoing");
      await Unsaved.restore(buffers);
      const left = leftAlone(skipped);
      tell(left ? "warning" : "info", `Restored ${filesIn(restored)}. ${left ?? ""}`);
      if (reviews.current?.plan.sessionId === session.id && isUp(session)) await reviews.replan(reviews.current);
    },
    async pullToBranch(ref?: Partial<RepositoryRef>) {
      const { id: sessionId } = await sessions.resolve(ref);
      const ready = (await server.call("repository/list", { sessionId })).repositories.filter(({ state }) => state === "ready");
      const repository = ready.find(({ name }) => name === ref?.repository || ready.length === 1) ?? (await pickRepository("Pull which repository to a branch?", ready));
      const folder = repository.folder ?? (await browseFolder(`Your repository for the commits of ${repository.name}`));
      const uncommitted = repository.uncommitted && await pick("The box has uncommitted work", [
        { value: true, name: "Add It as One More Commit" }, { value: false, name: "Pull Only the Commits" },
      ]);
      const message = uncommitted ? await ask("The message of that commit", { optional: true }) : undefined;
      const branch = await ask("The new branch", { optional: true, placeHolder: `berth/${sessionId}` });
      const made = await server.call("pull/branch", { sessionId, repository: repository.name, folder, branch, uncommitted, message }, "Pulling to a branch");
      tell("info", `The branch ${made.branch} in ${made.folder} has ${count(made.commits, "new commit")}.${made.leftUncommitted ? " Uncommitted work stayed in the box." : ""}`);
    },
  };
}
