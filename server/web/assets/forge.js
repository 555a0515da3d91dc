// The Forge view: the queue, the day's tokens, and what became of each batch. It changes nothing.

import { get, repeat } from "./api.js";
import { code, empty, fill, h, icon, problem, slot, tag } from "./dom.js";
import { compact, number, plural, when } from "./format.js";
import { address, pageLink } from "./links.js";

/** @import {Batch, ForgeStatus, SessionInfo} from "./types.js" */

const PAGE = 25;

const STATES = /** @type {const} */ ({
  pending: { word: "Pending", tone: "", count: "pending" },
  running: { word: "Running", tone: "live", count: "running" },
  waiting: { word: "Waiting", tone: "warn", count: "waiting" },
  completed: { word: "Completed", tone: "good", count: "completed" },
  dead_letter: { word: "Dead letter", tone: "bad", count: "deadLetter" },
});

const TRIGGERS = {
  threshold: "Enough turns had gathered",
  age: "Its oldest turn was due",
  remember: "Asked to remember",
  manual: "Run by hand",
};

const ACTIONS = { discard: "Discarded", reuse: "Reused", wiki: "Wiki page", skill: "Skill" };

/** The id in the address is the source session to filter by. @type {import("./types.js").Section} */
export const forge = () => ({
  show(main, session, signal) {
    const [summary, list, trouble, filter] = [h("div"), h("div", "batches"), h("div"), h("div")];
    const older = h(
      "button",
      { class: "button", hidden: true, click: () => turnTo([...cursors, oldest]) },
      "Older",
    );
    const newer = h(
      "button",
      { class: "button", hidden: true, click: () => turnTo(cursors.slice(0, -1)) },
      "Newer",
    );
    /** @type {number[]} for each page that was turned, the batch that it starts below */
    let cursors = [];
    let oldest = 0;
    const drawSummary = slot(summary, queue);
    const drawList = slot(list, (/** @type {Batch[]} */ batches) =>
      batches.length ? batches.map(batch) : nothing(session),
    );
    const failed = (/** @type {unknown} */ error) => fill(trouble, problem(error));

    async function load() {
      const asked = cursors;
      /** @type {Batch[]} */
      const found = await get(
        "batches",
        { session, before: cursors.at(-1), limit: PAGE + 1 },
        signal,
      );
      if (asked !== cursors) return;
      oldest = found[PAGE - 1]?.id;
      [older.hidden, newer.hidden] = [found.length <= PAGE, !cursors.length];
      drawList(found.slice(0, PAGE));
    }

    /** @param {number[]} next */
    function turnTo(next) {
      cursors = next;
      load().then(() => filter.scrollIntoView({ block: "center" }), failed);
    }

    const refresh = () =>
      Promise.all([load(), get("forge", {}, signal).then(drawSummary)]).then(() => fill(trouble));
    repeat(refresh, failed, signal);
    get("sessions", {}, signal).then(
      (sessions) => fill(filter, sourcePicker(sessions, session)),
      failed,
    );
    const lead =
      "Finished turns queue up here, and become wiki pages and skills in the background.";
    const heading = h("header", {}, h("h1", {}, "Forge"), h("p", "lead", lead));
    fill(
      main,
      h(
        "div",
        "report",
        heading,
        trouble,
        summary,
        h("div", "heading", h("h2", {}, "Batches"), filter),
        list,
        h("div", "pager", newer, older),
      ),
    );
  },
});

/** @param {SessionInfo[]} latest @param {string} chosen */
function sourcePicker(latest, chosen) {
  const sessions = [{ id: "", title: "All sessions" }, ...latest];
  if (!sessions.some(({ id }) => id === chosen))
    sessions.push({ id: chosen, title: `Session ${chosen}` });
  const options = sessions.map(({ id, title }) =>
    h("option", { value: id, selected: id === chosen }, title),
  );
  return h(
    "select",
    {
      "aria-label": "Source session",
      change: ({ target }) => (location.hash = address("forge", target.value)),
    },
    options,
  );
}

/** @param {string} session */
const nothing = (session) =>
  empty(
    session ? "No batches from this session" : "No batches yet",
    "A batch starts once a session has a few finished turns, or they have waited a while. To distil what is pending now, run ",
    code("workdsh forge run"),
    ".",
  );

/** @param {ForgeStatus} status */
function queue(status) {
  const { tokensToday, dailyTokenLimit, wiki, skills } = status;
  const counts = Object.values(STATES).map(({ word, tone, count }) =>
    h(
      "div",
      status[count] ? "" : "none",
      h("dt", `state ${status[count] ? tone : ""}`, word),
      h("dd", {}, number(status[count])),
    ),
  );
  const meter = {
    "aria-label": "Tokens today",
    value: tokensToday,
    max: dailyTokenLimit || 1,
    class: status.atLimit && "full",
  };
  return [
    h(
      "div",
      "queue",
      h("dl", { "aria-label": "Turns" }, counts),
      h(
        "footer",
        {},
        h(
          "span",
          {},
          "These turns and your own notes make ",
          h(
            "a",
            { href: address("wiki") },
            `${plural(wiki, "page")} and ${plural(skills, "skill")}`,
          ),
        ),
        h(
          "span",
          "budget",
          `${number(tokensToday)} of ${number(dailyTokenLimit)} tokens today`,
          h("progress", meter),
        ),
      ),
    ),
    !status.enabled &&
      h("p", "callout", "The forge is off. Set ", code("forge.enabled"), " to true to turn it on."),
    status.atLimit &&
      h(
        "p",
        "callout warn",
        "Today's tokens are spent. Turns wait for tomorrow, or for a higher ",
        code("forge.dailyTokenLimit"),
        ".",
      ),
  ];
}

/** @param {Batch} batch */
function batch({
  id,
  state,
  trigger,
  session,
  source,
  worker,
  updated,
  retryAt,
  atLimit,
  tokens,
  turns,
  pages,
  errors,
  notes,
}) {
  const { word, tone } = STATES[state];
  const rows = turns.map(({ task, action, page }) =>
    h(
      "li",
      action === "discard" ? "discarded" : "",
      icon("turn"),
      h("span", { class: "title", title: task }, task),
      page && h("a", { href: address("wiki", page) }, page),
      action && tag(ACTIONS[action], action),
    ),
  );
  const tries = errors.map((error, index) =>
    h("li", {}, h("b", {}, `Try ${index + 1}`), h("span", {}, error)),
  );
  const next =
    (state === "dead_letter" && [
      "It will not be tried again until you run ",
      code("workdsh forge retry"),
      ".",
    ]) ||
    (atLimit && ["It waits for tomorrow's tokens."]) ||
    (retryAt !== null && ["Next try: ", when(retryAt)]);
  return h(
    "article",
    { class: `batch ${state}`, "aria-label": `Batch ${id}` },
    h(
      "div",
      "about",
      h("h3", `state ${tone}`, word),
      h("p", "facts", h("span", {}, `#${id}`), when(updated)),
      h("p", {}, TRIGGERS[trigger]),
      tokens > 0 && h("p", {}, `${compact(tokens)} tokens`),
    ),
    h(
      "div",
      "work",
      h(
        "header",
        {},
        source === null
          ? h("span", "title", `Session ${session}, since cleaned away`)
          : h(
              "a",
              { class: "title", href: address("tasks", session), title: "Source session" },
              source,
            ),
        worker && h("a", { class: "worker", href: address("tasks", worker) }, "Worker session"),
      ),
      h("ul", "turns", rows),
      pages.length > 0 && h("div", "note chips", "Wrote", pages.map(pageLink)),
      notes.map((text) => h("p", "note", text)),
      tries.length > 0 && h("ol", "errors", tries),
      next && h("p", "note", next),
    ),
  );
}
