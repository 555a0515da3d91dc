// The Forge view: the queue, the day's tokens, and the batches. It changes nothing.

import { get, repeat } from "./api.js";
import { STATES, batchRow } from "./batch.js";
import { button, empty, fill, h, problem, report, slot, words } from "./dom.js";
import { number, plural } from "./format.js";
import { address } from "./links.js";

/** @import {Batch, ForgeStatus, SessionInfo} from "./types.js" */

const PAGE = 25;

const LEAD = "Finished turns queue up here, and become wiki pages and skills in the background.";
const NO_BATCHES =
  "A batch starts once a session has a few finished turns, or they have waited a while. " +
  "To distil what is pending now, run `workdsh forge run`.";
const OFF = "The forge is off. Set `forge.enabled` to true to turn it on.";
const SPENT =
  "Today's tokens are spent. Turns wait for tomorrow, or for a higher `forge.dailyTokenLimit`.";

/** @type {import("./types.js").Section} */
export const forge = () => ({ show });

/** @param {HTMLElement} main @param {string} session the source to filter by @param {AbortSignal} signal */
function show(main, session, signal) {
  const [summary, list, trouble] = [h("div"), h("div", "batches"), h("div")];
  const heading = h("div", "heading", h("h2", {}, "Batches"));
  const older = button("Older", () => turnTo([...cursors, oldest]));
  const newer = button("Newer", () => turnTo(cursors.slice(0, -1)));
  older.hidden = newer.hidden = true;
  /** @type {number[]} for each page that was turned, the batch that it starts below */
  let cursors = [];
  let oldest = 0;
  const none = empty(session ? "No batches from this session" : "No batches yet", NO_BATCHES);
  const drawSummary = slot(summary, queue);
  const drawList = slot(list, (/** @type {Batch[]} */ all) =>
    all.length ? all.map(batchRow) : none,
  );
  const failed = (/** @type {unknown} */ error) => fill(trouble, problem(error));

  async function load() {
    const asked = cursors;
    const query = { session, before: asked.at(-1), limit: PAGE + 1 };
    /** @type {Batch[]} */
    const found = await get("batches", query, signal);
    if (asked !== cursors) return;
    oldest = found[PAGE - 1]?.id;
    [older.hidden, newer.hidden] = [found.length <= PAGE, !cursors.length];
    drawList(found.slice(0, PAGE));
  }

  /** @param {number[]} next */
  function turnTo(next) {
    cursors = next;
    load().then(() => heading.scrollIntoView({ block: "center" }), failed);
  }

  async function refresh() {
    await Promise.all([load(), get("forge", {}, signal).then(drawSummary)]);
    fill(trouble);
  }

  repeat(refresh, failed, signal);
  get("sessions", {}, signal).then((latest) => heading.append(picker(latest, session)), failed);
  fill(
    main,
    report("Forge", LEAD, [trouble, summary, heading, list, h("div", "pager", newer, older)]),
  );
}

/** @param {SessionInfo[]} latest @param {string} chosen */
function picker(latest, chosen) {
  const titles = new Map([["", "All sessions"]]);
  for (const { id, title } of latest) titles.set(id, title);
  if (!titles.has(chosen)) titles.set(chosen, `Session ${chosen}`);
  const options = [...titles].map(([id, title]) =>
    h("option", { value: id, selected: id === chosen }, title),
  );
  const select = h("select", { "aria-label": "Source session" }, options);
  select.addEventListener("change", () => (location.hash = address("forge", select.value)));
  return select;
}

/** @param {ForgeStatus} status */
function queue(status) {
  const counts = Object.values(STATES).map(({ word, tone, count }) => {
    const turns = status[count];
    const figure = h("dd", { "data-unit": turns === 1 ? "turn" : "turns" }, number(turns));
    return h("div", turns ? tone : "none", h("dt", "state", word), figure);
  });
  const knowledge = `${plural(status.wiki, "page")} and ${plural(status.skills, "skill")}`;
  const wiki = h("span", {}, "The wiki has ", h("a", { href: address("wiki") }, knowledge));
  return [
    h("div", "queue", h("dl", {}, counts), h("footer", {}, wiki, budget(status))),
    !status.enabled && h("p", "callout", words(OFF)),
    status.atLimit && h("p", "callout warn", words(SPENT)),
  ];
}

/** @param {ForgeStatus} status */
function budget({ tokensToday: value, dailyTokenLimit: max, atLimit }) {
  const bar = h("progress", { "aria-label": "Tokens today", class: atLimit && "full", value, max });
  return h("span", "budget", `${number(value)} of ${number(max)} tokens today`, bar);
}
