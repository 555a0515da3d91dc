// The Usage view: tokens and tool time by day, and their sums by model and by tool.

import { get } from "./api.js";
import { empty, fill, h, problem, report } from "./dom.js";
import { compact, day, duration, number, plural } from "./format.js";

/** @import {Stats} from "./types.js" */
/** @typedef {Stats["days"][string]} Day */

const DAYS = 30;
const DAY_MS = 86_400_000;

/** @type {import("./types.js").Section} */
export const usage = () => ({
  async show(main, _, signal) {
    const content = await get("stats", {}, signal).then(figures, problem);
    const lead = "What the agent and the forge have used in this workspace. Days are in UTC.";
    fill(main, report("Usage", lead, content));
  },
});

/** @param {Stats} stats */
function figures({ days, models, tools }) {
  if (!Object.keys(days).length)
    return empty("Nothing used yet", "Run a task, and its tokens and tool calls are counted here.");
  /** @type {Record<string, (day: Day) => number>} */
  const tokens = {
    Input: ({ models: { usage } }) => usage.input - usage.cached,
    Cached: ({ models: { usage } }) => usage.cached,
    Output: ({ models: { usage } }) => usage.output,
  };
  const byModel = Object.entries(models).map(([name, { requests, usage, forge }]) => [
    name,
    ...[requests, usage.input, usage.cached, usage.output, forge.input + forge.output].map(number),
  ]);
  const byTool = Object.entries(tools)
    .sort(([, a], [, b]) => b.ms - a.ms)
    .map(([name, { calls, failed, ms }]) => [
      name,
      number(calls),
      number(failed),
      duration(ms / calls),
      duration(ms),
    ]);
  return [
    h(
      "div",
      "charts",
      chart("Tokens", days, tokens, compact),
      chart("Tool time", days, { Time: (day) => day.tools.ms }, duration),
    ),
    table(["Model", "Requests", "Input", "Of it cached", "Output", "By the forge"], byModel),
    byTool.length > 0 && table(["Tool", "Calls", "Failed", "Average", "Total"], byTool),
  ];
}

/**
 * Stacked bars. Pointing at one, or moving to it with the arrow keys, reads it out in the heading.
 * @param {string} title
 * @param {Stats["days"]} days
 * @param {Record<string, (day: Day) => number>} series
 * @param {(amount: number) => string} format
 */
function chart(title, days, series, format) {
  const sum = (/** @type {number[]} */ amounts) => amounts.reduce((a, b) => a + b, 0);
  const names = Object.keys(series);
  const columns = Array.from({ length: DAYS }, (_, index) => {
    const date = new Date(Date.now() - (DAYS - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    const parts = names.map((name) => (days[date] ? series[name](days[date]) : 0));
    return { label: day(new Date(`${date}T12:00`)), parts };
  });
  const all = {
    label: `last ${plural(DAYS, "day")}`,
    parts: names.map((_, at) => sum(columns.map(({ parts }) => parts[at]))),
  };
  const top = Math.max(...columns.map(({ parts }) => sum(parts)));
  const readout = h("figcaption", { "aria-live": "polite" });
  let chosen = DAYS;

  /** @param {number} index past the last day, all of them */
  function read(index) {
    chosen = Math.min(Math.max(index, 0), DAYS);
    const { label, parts } = columns[chosen] ?? all;
    const legend = names.map((name, at) =>
      h("span", `series-${at}`, `${name} ${format(parts[at])}`),
    );
    fill(
      readout,
      h("h2", {}, `${title}, ${label}`),
      h("b", {}, format(sum(parts))),
      h("p", "legend", names.length > 1 && legend),
    );
    bars.forEach((bar, at) => bar.classList.toggle("chosen", at === chosen));
  }

  const bars = columns.map(({ parts }, index) => {
    const pieces = parts.map(
      (part, at) => part > 0 && h("i", { class: `series-${at}`, "--share": part / top }),
    );
    return h("div", { pointerenter: () => read(index) }, pieces);
  });
  const keydown = (/** @type {KeyboardEvent} */ { key }) =>
    read(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  const plot = {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": `${title} by day`,
    "data-top": format(top),
  };
  const axis = [0, DAYS / 2, DAYS - 1].map((index) => h("span", {}, columns[index].label));
  read(DAYS);
  return h(
    "figure",
    "chart",
    readout,
    h("div", { ...plot, keydown, pointerleave: () => read(DAYS) }, bars),
    h("div", "axis", axis),
  );
}

/** @param {string[]} headings @param {string[][]} rows */
function table(headings, rows) {
  const row = (/** @type {"th" | "td"} */ cell, /** @type {string[]} */ texts) =>
    h(
      "tr",
      {},
      texts.map((text) => h(cell, {}, text)),
    );
  return h(
    "div",
    "sums",
    h(
      "table",
      {},
      h("thead", {}, row("th", headings)),
      h(
        "tbody",
        {},
        rows.map((texts) => row("td", texts)),
      ),
    ),
  );
}
