// Numbers and times, as people read them.

import { h } from "./dom.js";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const days = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export const number = whole.format;
export const compact = short.format;
export const day = days.format;

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Number((ms / 3_600_000).toFixed(1))} h`;
}

/** The time of day for today, else the day. @param {number} at milliseconds since 1970 */
export function when(at) {
  const [date, now] = [new Date(at), new Date()];
  const year = date.getFullYear() === now.getFullYear() ? "" : `, ${date.getFullYear()}`;
  const isToday = date.toDateString() === now.toDateString();
  const text = isToday ? date.toTimeString().slice(0, 5) : day(date) + year;
  return h("time", { datetime: date.toISOString(), title: date.toString() }, text);
}

/** @param {import("./types.js").Usage} usage */
export function tokens({ input, cached, output }) {
  const share = cached ? ` (${Math.round((cached / input) * 100)}% cached)` : "";
  return `${compact(input)} in${share}, ${compact(output)} out`;
}

/** @param {string} path */
export const folderName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;
