// The box to type in: its draft, completions, the model, and the answers of slash commands.

import { get, post } from "./api.js";
import { button, fill, h, icon, problem } from "./dom.js";
import { address } from "./links.js";
import { prose } from "./prose.js";

/** @param {string} [session] with none, the first message starts one */
export function composer(session) {
  const key = `draft ${location.search} ${session ?? ""}`;
  const idle = session ? "Reply, or give the next task" : "Describe the task";
  const field = h("textarea", {
    "aria-label": "Task",
    placeholder: idle,
    rows: 2,
    input: typed,
    keydown,
  });
  const menu = completions(field, typed);
  const answer = h("div", { class: "answer", "aria-live": "polite" });
  const models = h("select", {
    class: "quiet",
    "aria-label": "Model",
    change: ({ target }) => submit(`/model ${target.value}`),
  });
  const stop = button("Stop", () => act("cancel", { session }));
  const send = h("button", "button primary", session ? "Send" : "Start", icon("arrow"));
  const form = h(
    "form",
    { class: "box", submit: sendDraft },
    menu.element,
    field,
    h("div", "controls", models, stop, send),
  );
  stop.hidden = true;
  field.value = sessionStorage.getItem(key) ?? "";
  send.disabled = !field.value.trim();

  function typed() {
    send.disabled = !field.value.trim();
    menu.update();
    sessionStorage.setItem(key, field.value);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (event.isComposing) return;
    if (menu.takes(event)) event.preventDefault();
    else if (event.key === "Enter" && !event.shiftKey) sendDraft(event);
  }

  /** The draft is given up only once the server has it. @param {Event} event */
  async function sendDraft(event) {
    event.preventDefault();
    if (send.disabled) return;
    const text = field.value;
    send.disabled = true;
    if ((await submit(text)) && field.value.startsWith(text))
      field.value = field.value.slice(text.length);
    typed();
  }

  /** @param {string} path @param {object} body */
  async function act(path, body) {
    fill(answer);
    return post(path, body).catch(complain);
  }

  /** @param {unknown} error */
  function complain(error) {
    fill(answer, problem(error));
  }

  /** Sends what a user could have typed. @param {string} text */
  async function submit(text) {
    /** @type {{session?: string, answer?: import("./types.js").Markdown} | undefined} */
    const result = await act("submit", { text, session });
    if (result?.session) location.hash = address("tasks", result.session);
    if (result?.answer) {
      const close = { class: "button quiet", "aria-label": "Dismiss", click: () => fill(answer) };
      fill(answer, h("div", "callout", prose(result.answer), h("button", close, icon("cross"))));
    }
    if (!result?.session) listModels();
    return Boolean(result);
  }

  async function listModels() {
    try {
      /** @type {{name: string, model: string, current: boolean}[]} */
      const choices = await get("models", { session });
      const label = (/** @type {string} */ name, /** @type {string} */ model) =>
        name === "default" || name === model ? model : `${name}: ${model}`;
      fill(
        models,
        choices.map(({ name, model, current }) =>
          h("option", { value: name, selected: current }, label(name, model)),
        ),
      );
    } catch (error) {
      complain(error);
    }
    models.hidden = !models.length;
  }
  listModels();

  return {
    element: h("div", "composer", answer, form),
    act,
    complain,
    submit,
    focus: () => field.focus({ preventScroll: true }),
    /** @param {boolean} running */
    setRunning(running) {
      stop.hidden = !running;
      field.placeholder = running ? "Steer the running turn" : idle;
    },
  };
}

/** The menu for the word before the cursor. @param {HTMLTextAreaElement} field @param {() => void} changed */
function completions(field, changed) {
  const element = h("div", {
    id: "completions",
    class: "menu",
    role: "listbox",
    "aria-label": "Completions",
  });
  /** @type {{text: string, detail: string}[]} */
  let choices = [];
  let chosen = 0;
  const before = () => field.value.slice(0, field.selectionStart);
  const word = () => before().slice(-300).split(/\s/).at(-1) ?? "";
  field.setAttribute("aria-controls", element.id);
  field.addEventListener("blur", () => offer([]));

  /** @param {typeof choices} found */
  function offer(found, index = 0) {
    [choices, chosen] = [found, index];
    const options = choices.map(({ text, detail }, at) => {
      const mousedown = (/** @type {Event} */ event) => {
        event.preventDefault();
        accept(text);
      };
      const attributes = {
        id: `choice-${at}`,
        role: "option",
        "aria-selected": String(at === chosen),
        mousedown,
      };
      return h("div", attributes, h("code", {}, text), h("span", {}, detail));
    });
    fill(element, options);
    field.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} text */
  function accept(text) {
    const end = field.selectionStart;
    field.setRangeText(text.endsWith("/") ? text : `${text} `, end - word().length, end, "end");
    changed();
  }

  return {
    element,
    async update() {
      const typed = before();
      const text = word().startsWith("@") ? word() : /^\/.{0,100}$/.test(typed) ? typed : "";
      offer([]);
      const found = text ? await get("complete", { text }).catch(() => []) : [];
      if (typed === before() && document.activeElement === field) offer(found);
    },
    /** Whether the key was the menu's. Enter on a word that is whole already sends it. @param {KeyboardEvent} event */
    takes({ key, shiftKey }) {
      const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[key];
      if (!choices.length || shiftKey) return false;
      if (step !== undefined) offer(choices, (chosen + step) % choices.length);
      else if (key === "Escape") offer([]);
      else if (key === "Tab" || (key === "Enter" && choices[chosen].text !== word()))
        accept(choices[chosen].text);
      else return false;
      return true;
    },
  };
}
