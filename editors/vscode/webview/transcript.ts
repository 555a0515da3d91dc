/** One session's events, drawn in order. */

import type { Event, Usage } from "../src/protocol";
import { planCard, questionCard, Reply, ToolCard } from "./cards";
import { commandButton, element, fileLink, renderMarkdown } from "./page";

export class Transcript {
  readonly node = element("div", "transcript");
  readonly usage: Usage = { input: 0, cached: 0, output: 0 };
  running = false;
  private reply?: Reply;
  private plan?: HTMLElement;
  private resume?: HTMLElement;
  private readonly tools = new Map<string, ToolCard>();
  private readonly questions = new Map<string, HTMLElement>();

  add(event: Event): void {
    switch (event.type) {
      case "turn_started":
        this.running = true;
        this.plan = undefined;
        this.resume?.remove();
        if (event.resumed) this.note("Resumed");
        else this.node.append(element("div", "task", event.task));
        break;
      case "steered":
        this.node.append(element("div", "task", event.text));
        break;
      case "reasoning":
        this.streaming().think(event.text);
        break;
      case "text":
        this.streaming().say(event.text);
        break;
      case "reply":
        this.streaming().finish(event.text, event.reasoning);
        this.reply = undefined;
        this.count(event.usage);
        break;
      case "retrying":
        this.reply?.node.remove();
        this.reply = undefined;
        this.note(`Trying again: ${event.reason}`);
        break;
      case "tool_started":
        // The plan itself shows what this tool did.
        if (event.name !== "update_plan")
          this.tools.set(event.id, this.append(new ToolCard(event.title)));
        break;
      case "tool_progress":
        this.tools.get(event.id)?.progress(event.text);
        break;
      case "tool_finished":
        this.tools.get(event.id)?.finish(event);
        this.tools.delete(event.id);
        break;
      case "plan":
        this.plan?.remove();
        this.plan = this.node.appendChild(planCard(event.steps));
        break;
      case "approval":
        this.questions.set(event.id, this.node.appendChild(questionCard(event)));
        break;
      case "answered":
        this.questions.get(event.id)?.remove();
        if (event.answer === "session") this.note("Allowed for the rest of this session");
        this.questions.delete(event.id);
        break;
      case "save_needed":
      case "undone":
        this.links(
          event.type === "undone" ? "Undone" : "Save to continue",
          event.paths.map((path) => fileLink(path, path)),
        );
        break;
      case "recalled":
      case "learned":
        this.links(
          event.type === "learned" ? "Learned" : "Recalled",
          event.pages.map(({ title, path, stale }) =>
            fileLink(stale ? `${title} (stale)` : title, path),
          ),
        );
        break;
      case "compacted":
        this.count(event.usage);
        this.note("Earlier messages were summarised to fit the model's window.");
        break;
      case "model_chosen":
        this.note(`Model: ${event.name}`);
        break;
      case "notice":
        this.note(event.text);
        break;
      case "command_reply":
        this.node.append(renderMarkdown(element("div", "markdown"), event.text));
        break;
      case "turn_ended":
        this.end(event.outcome === "done" ? undefined : event.text, event.outcome === "failed");
        break;
    }
  }

  /** Closes what is still open. A turn that stopped early has a `reason`. */
  end(reason?: string, isFailure = false): void {
    this.running = false;
    this.reply = undefined;
    for (const tool of this.tools.values()) tool.node.className = "tool interrupted";
    for (const question of this.questions.values()) question.remove();
    this.tools.clear();
    this.questions.clear();
    if (reason === undefined) return;
    this.resume = commandButton(isFailure ? "Try again" : "Resume", "secondary", "resumeTurn");
    this.node.append(element("div", isFailure ? "problem" : "note", reason), this.resume);
  }

  private streaming(): Reply {
    return (this.reply ??= this.append(new Reply()));
  }

  private append<Card extends { node: HTMLElement }>(card: Card): Card {
    this.node.append(card.node);
    return card;
  }

  private note(...parts: (Node | string)[]): void {
    this.node.append(element("div", "note", ...parts));
  }

  private links(label: string, links: HTMLElement[]): void {
    this.note(label, ...links.flatMap((link, index) => [index > 0 ? ", " : ": ", link]));
  }

  private count(usage: Usage): void {
    for (const kind of ["input", "cached", "output"] as const) this.usage[kind] += usage[kind];
  }
}
