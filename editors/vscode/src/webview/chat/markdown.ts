// Markdown from the box. It can hold no HTML, image or href: a link is a `data-target` for the extension to judge.
import markdownIt from "markdown-it";
import { plain } from "../../text";

const markdown = markdownIt({ html: false, linkify: true });
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;

const webAddress = /^https?:\/\//i;
const otherScheme = /^(?!file:)[a-z][\w+-]+:(?!\d+(:\d+)?$)/i;
const looksLikeFile = /^@?(?:[^\s()*=<>|]*\/[^\s()*=<>|]+|[\w.-]+\.[a-z]{1,4})(?::\d+){0,2}$/i;

markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
markdown.validateLink = (target) => webAddress.test(target) || !otherScheme.test(target);
markdown.normalizeLink = (target) => target;

function linkTo(target: string): string {
  return `<a role="link" tabindex="0" data-target="${escapeHtml(target)}" title="${escapeHtml(target)}">`;
}

/** Escapes text, and links the paths in it that start at the workspace root. */
export function withPaths(text: string, workspaceRoot: string): string {
  if (!workspaceRoot) return escapeHtml(text);
  const [first = "", ...rest] = text.split(`${workspaceRoot}/`);
  return escapeHtml(first) + rest.map((part) => {
    const tail = /^[^\s"'`<>()[\],;]*[^\s"'`<>()[\],;.:!?]/.exec(part)?.[0] ?? "";
    const path = `${workspaceRoot}/${tail}`;
    return `${linkTo(path)}${escapeHtml(path)}</a>${escapeHtml(part.slice(tail.length))}`;
  }).join("");
}

let rendering = { workspaceRoot: "", inLink: false };

rules.link_open = (tokens, index) => {
  rendering.inLink = true;
  return linkTo(String(tokens[index]?.attrGet("href") ?? ""));
};
rules.link_close = () => {
  rendering.inLink = false;
  return "</a>";
};
rules.image = (tokens, index) => `${linkTo(String(tokens[index]?.attrGet("src") ?? ""))}[image: ${escapeHtml(tokens[index]?.content ?? "")}]</a>`;
rules.text = (tokens, index) => withPaths(tokens[index]?.content ?? "", rendering.inLink ? "" : rendering.workspaceRoot);
rules.code_inline = (tokens, index) => {
  const text = tokens[index]?.content ?? "";
  const code = `<code>${escapeHtml(text)}</code>`;
  return !rendering.inLink && looksLikeFile.test(text) && markdown.validateLink(text) ? `${linkTo(text)}${code}</a>` : code;
};

export function renderMarkdown(text: string, workspaceRoot: string): string {
  rendering = { workspaceRoot, inLink: false };
  return markdown.render(plain(text));
}
