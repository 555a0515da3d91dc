// Making elements. Strings only ever become text nodes, and the content policy forbids parsing any as HTML.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * A function among the attributes listens for the event of that name, and a name that starts with `--` sets a style.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes a string is the class
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Returns a function that draws a value into `element` when it differs from the last one.
 * A link that had the focus keeps it.
 * @template T
 * @param {Element} element
 * @param {(value: T) => Child | Child[]} draw
 * @returns {(value: T) => void}
 */
export function slot(element, draw) {
  /** @type {string | undefined} */
  let drawn;
  return (value) => {
    const json = JSON.stringify(value ?? null);
    if (json === drawn) return;
    drawn = json;
    const links = () => [...element.querySelectorAll("a")];
    const focused = links().find((link) => link === document.activeElement);
    fill(element, draw(value));
    if (focused)
      links()
        .find((link) => link.href === focused.href)
        ?.focus({ preventScroll: true });
  };
}

/**
 * A disclosure whose content is made when it is first opened.
 * @param {string} className
 * @param {Child[]} summary
 * @param {() => Child | Child[]} content
 */
export function fold(className, summary, content) {
  const body = h("div", "folded");
  const toggle = () => body.hasChildNodes() || fill(body, content());
  return h("details", { class: className, toggle }, h("summary", {}, summary), body);
}

/**
 * What a view shows when it has nothing: what is missing, and what to do next.
 * @param {string} title
 * @param {string} advice
 */
export function empty(title, advice) {
  return h("div", "empty", h("h2", {}, title), h("p", {}, words(advice)));
}

/** A view that is one long page. @param {string} title @param {string} lead @param {Child | Child[]} content */
export const report = (title, lead, content) =>
  h("div", "report", h("header", {}, h("h1", {}, title), h("p", "lead", lead)), content);

/** @param {string} text @param {string} [tone] */
export const tag = (text, tone = "") => h("span", `tag ${tone}`, text);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** One of WorkDSH's own messages, which put names and commands in backticks. @param {string} text */
export const words = (text) =>
  text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? code(part) : part));

/** @param {string} label @param {(event: MouseEvent) => unknown} click @param {string} [style] */
export const button = (label, click, style = "") =>
  h("button", { type: "button", class: `button ${style}`, click }, label);

/** @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  return h("p", { class: "callout bad", role: "alert" }, words(message));
}

const ICONS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7m0-7l-7 7",
  dash: "M4.5 8h7",
  ring: "M8 3.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9",
  spinner: "M8 3a5 5 0 105 5",
  pause: "M6 4.5v7m4-7v7",
  plus: "M8 3v10M3 8h10",
  back: "M9.5 3.5L5 8l4.5 4.5",
  next: "M6.5 4l4 4-4 4",
  arrow: "M3 8h10M9.5 4.5L13 8l-3.5 3.5",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9m3.3 7.8l3.2 3.2",
  theme: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11v11m0-8.5h4.5M8 8h5.5M8 11h4.5",
  wiki: "M4 2.5h5l3 3v8H4zM6.5 8h3m-3 2.5h3",
  skill: "M9 2L4 9h3.5L7 14l5-7H8.5z",
  turn: "M2.5 3.5h11v7.5H7.5L5 13.5V11H2.5z",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name @param {string} [label] what it means, where no word beside it says so */
export function icon(name, label) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute(label ? "aria-label" : "aria-hidden", label ?? "true");
  svg.appendChild(document.createElementNS(space, "path")).setAttribute("d", ICONS[name]);
  return svg;
}
