import type { VNode } from "preact";
import type { ChangeAction, ChangedFiles } from "../../protocol";
import { count, oneLine } from "../../text";
import { command } from "../bridge";
import { Fold } from "../parts";

const marks: Record<ChangeAction, string> = { add: "+", modify: "~", delete: "−" };
/** A longer list starts folded. */
const shownUnasked = 5;

/** The files that a turn changed. Each opens its diff. */
export function Changes({ changes: { turnId, files, total }, sessionId }: { changes: ChangedFiles; sessionId: string }): VNode {
  const open = (changeId?: string) => (event: Event) => {
    event.preventDefault();
    command("showTurnChanges", { sessionId, turnId, changeId });
  };
  const summary = <><span class="line">{count(total, "file")} changed</span><button class="link" onClick={open()}>Open Diffs</button></>;
  return (
    <Fold summary={summary} startsOpen={total <= shownUnasked}>{() => (
      <div class="body">
        {files.map(({ id, repository, path, action, added, removed }) => (
          <div class="changed-file">
            <span class={action} role="img" aria-label={action}>{marks[action]}</span>
            <button class="link" onClick={open(id)}><span class="line">{oneLine(repository ? `${repository}/${path}` : path)}</span></button>
            {added ? <span class="add">+{added}</span> : null}{removed ? <span class="delete">−{removed}</span> : null}
          </div>
        ))}
        {total > files.length && <span class="muted">and {total - files.length} more</span>}
      </div>
    )}</Fold>
  );
}
