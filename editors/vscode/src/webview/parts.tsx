import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { oneLine, plain } from "../text";

export function Icon({ name }: { name: string }): VNode {
  const [icon, spins] = name.split("~");
  return <span class={`codicon codicon-${icon}${spins ? " spins" : ""}`} aria-hidden="true" />;
}

export function IconButton({ icon, label, onClick }: { icon: string; label: string; onClick: () => void }): VNode {
  return <button type="button" class="icon" title={label} aria-label={label} onClick={onClick}><Icon name={icon} /></button>;
}

export function PathLink({ path, text = path }: { path: string; text?: string }): VNode {
  return <a role="link" tabIndex={0} data-target={path} title={oneLine(path)}>{oneLine(text)}</a>;
}

export function Problem({ text, children }: { text?: string; children?: ComponentChildren }): VNode | null {
  return text ? <div class="problem" role="alert"><span>{plain(text)}</span>{children}</div> : null;
}

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  startsOpen?: boolean;
  /** Called only while it is open, so that a folded transcript costs little. */
  children: () => ComponentChildren;
}

export function Fold({ summary, class: name = "", startsOpen = false, children }: FoldProps): VNode {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details class={`fold ${name}`} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary><Icon name={open ? "chevron-down" : "chevron-right"} />{summary}</summary>
      {open && children()}
    </details>
  );
}

export function isSubmitKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && (event.ctrlKey || event.metaKey);
}

export const submitKey = navigator.userAgent.includes("Macintosh") ? "⌘ Enter" : "Ctrl+Enter";
