// Drawing Markdown, which the server has parsed into a tree of harmless elements, and diffs.

import { h } from "./dom.js";
import { address } from "./links.js";

/** A longer diff is cut: nobody reads it here, and drawing it would hold the page up. */
const MAX_DIFF_LINES = 2000;

/** @typedef {import("./types.js").Markdown} Markdown */

/** @param {Markdown} nodes */
export const prose = (nodes) => h("div", "prose", nodes.map(draw));

/** @param {Markdown[number]} node @returns {HTMLElement | string} */
function draw(node) {
  if (typeof node === "string") return node;
  const { tag, href, page, start, children = [] } = node;
  const outside = href ? { href, title: href, target: "_blank", rel: "noopener noreferrer" } : {};
  return h(tag, { start, href: page && address("wiki", page), ...outside }, children.map(draw));
}

/** @param {string} unified */
export function changeCount(unified) {
  const lines = hunkLines(unified);
  const count = (/** @type {string} */ sign) => lines.filter((line) => line[0] === sign).length;
  return h("span", "change-count", h("ins", {}, `+${count("+")}`), h("del", {}, `−${count("-")}`));
}

/** @param {string} unified */
function hunkLines(unified) {
  const lines = unified.replace(/\n$/, "").split("\n");
  return lines.slice(
    Math.max(
      lines.findIndex((line) => line.startsWith("@@")),
      0,
    ),
  );
}

/** @param {string} unified */
export function diff(unified) {
  const lines = hunkLines(unified);
  let [before, after] = [0, 0];
  const rows = lines.slice(0, MAX_DIFF_LINES).map((line, index) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      return index > 0 && h("div", "gap", "⋯");
    }
    const sign = line[0];
    if (sign !== "+" && sign !== "-" && sign !== " ") return h("div", "gap", line);
    const numbers = {
      "data-before": sign !== "+" && before++,
      "data-after": sign !== "-" && after++,
    };
    const row = /** @type {const} */ ({ "+": "ins", "-": "del", " ": "div" })[sign];
    return h(row, { class: "line", ...numbers }, h("span", { "data-sign": sign }, line.slice(1)));
  });
  const left = lines.length - MAX_DIFF_LINES;
  return h("div", "diff", rows, left > 0 && h("div", "gap", `${left} more lines`));
}
