// The searchable list at the side of the Tasks and Wiki views.

import { repeat } from "./api.js";
import { button, fill, h, icon, problem, slot } from "./dom.js";

const PAGE = 50;

/**
 * @template {{id: string}} Item
 * @param {object} list
 * @param {string} list.noun what it lists
 * @param {(query: {text: string, offset: number, limit: number}) => Promise<Item[]>} list.load
 * @param {(item: Item) => HTMLAnchorElement} list.row
 * @param {string} list.none what to say when there is nothing yet
 * @param {HTMLElement} [list.action]
 * @param {AbortSignal} signal
 */
export function listPane({ noun, load, row, none, action }, signal) {
  const label = `Search ${noun}`;
  const search = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    input: () => show(0),
  });
  const rows = h("div", "rows");
  const more = button("Show more", () => show(items.length), "quiet");
  more.hidden = true;
  const trouble = h("div", {}, h("p", "hint late", `Reading the ${noun}…`));
  /** @type {Item[]} */
  let items = [];
  let loading = false;

  const draw = slot(rows, (/** @type {{items: Item[], text: string}} */ { items, text }) =>
    items.length
      ? items.map(row)
      : h("p", "hint", text ? `No ${noun} match. Try fewer words.` : none),
  );

  /** One request at a time, so that fast typing queues no searches. @param {number} offset */
  async function show(offset) {
    if (loading) return;
    loading = true;
    const text = search.value.trim();
    try {
      const found = await load({ text, offset, limit: PAGE });
      items = [...items.slice(0, offset), ...found];
      more.hidden = found.length < PAGE;
      draw({ items, text });
      fill(trouble);
      mark();
    } catch (error) {
      fill(trouble, problem(error));
    }
    loading = false;
    if (text !== search.value.trim()) await show(0);
  }

  /** Someone who has searched or paged on is left in peace. */
  async function refresh() {
    if (!search.value && items.length <= PAGE) await show(0);
  }

  function mark() {
    for (const link of rows.querySelectorAll("a"))
      link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const stops = [search, ...rows.querySelectorAll("a")];
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
    event.preventDefault();
  }

  repeat(refresh, reportError, signal);
  addEventListener("hashchange", mark, { signal });
  const head = h("div", "pane-head", h("label", "search", icon("search"), search), action);
  const body = h("div", "pane-body", trouble, rows, more);
  return {
    element: h("aside", { class: "pane", "aria-label": noun, keydown }, head, body),
    refresh,
  };
}
