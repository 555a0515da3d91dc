/** The box that the user writes in, with its completions and the line of controls below it. */

import type { Completion, Usage } from "../src/protocol";
import { button, commandButton, element, post } from "./page";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export class Composer {
  readonly input = element("textarea");
  readonly labels = {
    model: commandButton("", "chip", "pickModel"),
    place: button("", "chip place", () => {
      this.labels.place.ariaPressed = String(this.labels.place.ariaPressed !== "true");
    }),
  };
  private readonly list = element("div", "completions");
  private readonly tokens = element("span", "note tokens");
  private readonly stop = commandButton("Stop", "secondary", "stop");
  private readonly send = button("Send", "primary", () => this.submit());
  readonly node = element(
    "div",
    "composer",
    this.list,
    this.labels.place,
    this.input,
    element("div", "row", this.labels.model, this.tokens, this.stop, this.send),
  );
  private items: Completion[] = [];
  private chosen = 0;

  constructor() {
    this.labels.model.title = "Choose a model";
    this.labels.place.title =
      "The file and selection that go with your message. Click to leave them out.";
    this.labels.place.ariaPressed = "true";
    this.list.role = "listbox";
    this.input.ariaLabel = "Message";
    this.input.addEventListener("keydown", (event) => {
      // Enter also confirms a word in an input method.
      if (!event.isComposing && !event.shiftKey && this.press(event.key)) event.preventDefault();
    });
    this.input.addEventListener("input", () => {
      const typed = this.typed();
      if (/^\/(model )?\S*$|(^|\s)@\S*$/.test(typed)) post({ kind: "complete", typed });
      else this.offer([]);
    });
  }

  show(running: boolean, { input, cached, output }: Usage): void {
    this.stop.hidden = !running;
    this.input.placeholder = running
      ? "Add to the running task"
      : "Describe a task. @ for files, / for commands";
    this.tokens.textContent = input + output > 0 ? `${compact.format(input + output)} tokens` : "";
    this.tokens.title = `${input} in (${cached} of them cached), ${output} out`;
  }

  complete(typed: string, items: Completion[]): void {
    // A word that is complete already leaves Enter free to send.
    const word = /\S*$/.exec(typed)?.[0];
    if (typed === this.typed()) this.offer(items.some(({ text }) => text === word) ? [] : items);
  }

  private typed(): string {
    return this.input.value.slice(0, this.input.selectionStart);
  }

  /** Says whether the key had a meaning here. */
  private press(key: string): boolean {
    const { items, chosen } = this;
    const item = items[chosen];
    if (item && (key === "Enter" || key === "Tab")) this.accept(item);
    else if (item && key === "ArrowDown") this.offer(items, (chosen + 1) % items.length);
    else if (item && key === "ArrowUp") this.offer(items, (chosen || items.length) - 1);
    else if (item && key === "Escape") this.offer([]);
    else if (key === "Enter") this.submit();
    else return false;
    return true;
  }

  private offer(items: Completion[], chosen = 0): void {
    [this.items, this.chosen] = [items, chosen];
    const rows = items.map((item, index) => {
      const row = element("div", "", item.text, element("span", "note", item.detail));
      [row.role, row.ariaSelected] = ["option", String(index === chosen)];
      row.addEventListener("click", () => this.accept(item));
      return row;
    });
    this.list.replaceChildren(...rows);
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  }

  private accept({ text }: Completion): void {
    const typed = this.typed();
    this.input.setRangeText(
      text.endsWith("/") ? text : `${text} `,
      typed.search(/\S*$/),
      typed.length,
      "end",
    );
    this.input.focus();
    this.offer([]);
    this.input.dispatchEvent(new InputEvent("input"));
  }

  private submit(): void {
    const text = this.input.value.trim();
    if (text) post({ kind: "send", text, withPlace: this.labels.place.ariaPressed === "true" });
    this.input.value = "";
    this.offer([]);
  }
}
