/** The webview's building blocks. Text becomes markup in `renderMarkdown` and nowhere else. */

import MarkdownIt from "markdown-it";
import type { FromView } from "../src/protocol";

const vscode = acquireVsCodeApi();

export function post(message: FromView): void {
  vscode.postMessage(message);
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, className: string, click: () => void): HTMLButtonElement {
  const made = element("button", className, label);
  made.addEventListener("click", click);
  return made;
}

export function commandButton(
  label: string,
  className: string,
  name: (FromView & { kind: "command" })["name"],
): HTMLButtonElement {
  return button(label, className, () => post({ kind: "command", name }));
}

const WEB_LINK = /^https?:\/\//i;

// An image would be a way to send data to any host, so it shows as a link. HTML shows as text.
const markdown = new MarkdownIt({ html: false }).disable("image");
markdown.validateLink = (link) => WEB_LINK.test(link) || !/^([a-z][\w+-]*:|[/\\]{2})/i.test(link);

export function renderMarkdown(into: HTMLElement, text: string): HTMLElement {
  into.innerHTML = markdown.render(text);
  for (const link of into.querySelectorAll("a")) {
    const target = link.getAttribute("href") ?? "";
    link.title = target;
    if (!WEB_LINK.test(target))
      link.replaceWith(fileLink(link.textContent, markdown.normalizeLinkText(target)));
  }
  return into;
}

export function fileLink(label: string, path: string): HTMLButtonElement {
  const link = button(label, "link", () => post({ kind: "open", path }));
  link.title = path;
  return link;
}
