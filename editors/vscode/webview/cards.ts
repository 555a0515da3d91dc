/** The transcript's parts that change after they appear. */

import type { Choice, EventOf, Step } from "../src/protocol";
import { button, element, post, renderMarkdown } from "./page";

/** A model's message: its folded reasoning, then its text. */
export class Reply {
  private readonly thoughts = element("div", "thoughts");
  private readonly fold = element(
    "details",
    "reasoning",
    element("summary", "", "Reasoning"),
    this.thoughts,
  );
  private readonly body = element("div", "markdown");
  readonly node = element("div", "reply", this.body);
  private text = "";
  private timer?: number;
  /** A long message is drawn less often, so that drawing takes a fixed share of the time. */
  private pause = 0;

  think(fragment: string): void {
    if (!this.fold.parentNode) this.node.prepend(this.fold);
    this.thoughts.append(fragment);
  }

  say(fragment: string): void {
    this.text += fragment;
    this.timer ??= setTimeout(() => this.draw(), this.pause);
  }

  finish(text: string, reasoning: string): void {
    this.thoughts.replaceChildren();
    if (reasoning) this.think(reasoning);
    this.text = text;
    this.draw();
    if (!text.trim() && !reasoning) this.node.remove();
  }

  private draw(): void {
    const began = performance.now();
    clearTimeout(this.timer);
    this.timer = undefined;
    renderMarkdown(this.body, this.text);
    this.pause = 30 + 10 * (performance.now() - began);
  }
}

const DIFF_LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
const MAX_PROGRESS = 4000;

export class ToolCard {
  private readonly note = element("span", "note");
  private readonly output = element("pre");
  readonly node: HTMLDetailsElement;

  constructor(title: string) {
    const summary = element("summary", "", element("span", "title", title), this.note);
    summary.title = title;
    this.node = element("details", "tool running", summary, this.output);
  }

  progress(text: string): void {
    this.output.textContent = `${this.output.textContent}${text}\n`.slice(-MAX_PROGRESS);
  }

  finish({ status, output, ms, exitCode, diff }: EventOf<"tool_finished">): void {
    this.node.className = `tool ${exitCode ? "failed" : status}`;
    const trouble = exitCode ? `exit ${exitCode}` : status === "ok" ? "" : status;
    this.note.textContent = trouble || (ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : "");
    this.output.textContent = output;
    if (diff) {
      const lines = diff
        .slice(Math.max(0, diff.search(/^@@/m)))
        .trimEnd()
        .split("\n");
      this.output.replaceChildren(
        ...lines.map((line) => element("div", DIFF_LINES[line.charAt(0)], line)),
      );
      this.node.open = lines.length <= 12;
    }
  }
}

export function questionCard({ id, title, reason }: EventOf<"approval">): HTMLElement {
  const why = element("input");
  const reply = (answer: Choice) => post({ kind: "answer", id, answer, reason: why.value });
  why.placeholder = why.ariaLabel = "If you deny: what to do instead";
  why.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) reply("no");
  });
  const choices = element(
    "div",
    "row",
    button("Allow", "primary", () => reply("once")),
    button("Allow for session", "secondary", () => reply("session")),
    button("Deny", "secondary", () => reply("no")),
  );
  const card = element(
    "div",
    "question",
    element("div", "title", title),
    element("p", "note", reason),
    choices,
    why,
  );
  card.role = "alert";
  return card;
}

export function planCard(steps: Step[]): HTMLElement {
  return element("ul", "plan", ...steps.map(({ step, status }) => element("li", status, step)));
}
