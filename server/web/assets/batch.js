// One batch of the forge: why it ran, what became of each turn, and what went wrong.

import { h, icon, tag, words } from "./dom.js";
import { compact, when } from "./format.js";
import { address, pageLink } from "./links.js";

/** @import {Batch} from "./types.js" */

/** `count` names the state's number in the forge's status. */
export const STATES = /** @type {const} */ ({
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

/** @param {Batch} batch */
export function batchRow(batch) {
  const { id, state, turns, pages, notes, errors } = batch;
  const tries = errors.map((error, index) =>
    h("li", {}, h("b", {}, `Try ${index + 1}`), h("span", {}, words(error))),
  );
  const work = [
    sessions(batch),
    h("ul", "turns", turns.map(turn)),
    pages.length > 0 && h("div", "note chips", "Wrote", pages.map(pageLink)),
    ...notes.map((text) => h("p", "note", words(text))),
    tries.length > 0 && h("ol", "errors", tries),
    outlook(batch),
  ];
  const attributes = { class: `batch ${state}`, "aria-label": `Batch ${id}` };
  return h("article", attributes, about(batch), h("div", "work", work));
}

/** @param {Batch} batch */
function about({ id, state, trigger, updated, tokens }) {
  return h(
    "div",
    "about",
    h("h3", `state ${STATES[state].tone}`, STATES[state].word),
    h("p", "facts", h("span", {}, `#${id}`), when(updated)),
    h("p", {}, TRIGGERS[trigger]),
    tokens > 0 && h("p", {}, `${compact(tokens)} tokens`),
  );
}

/** @param {Batch} batch */
function sessions({ session, source, worker }) {
  const link = { class: "title", href: address("tasks", session), title: "Source session" };
  return h(
    "header",
    {},
    source === null ? h("span", "title", `Session ${session}, now deleted`) : h("a", link, source),
    worker && h("a", { class: "worker", href: address("tasks", worker) }, "Worker session"),
  );
}

/** @param {Batch["turns"][number]} turn */
function turn({ task, action, page }) {
  return h(
    "li",
    action === "discard" ? "discarded" : "",
    icon("turn"),
    h("span", { class: "title", title: task }, task),
    page && h("a", { href: address("wiki", page) }, page),
    action && tag(ACTIONS[action], action),
  );
}

/** What happens to it next. @param {Batch} batch */
function outlook({ state, atLimit, retryAt }) {
  const retry = "It is not tried again until you run `workdsh forge retry`.";
  if (state === "dead_letter") return h("p", "note", words(retry));
  if (atLimit) return h("p", "note", "It waits for tomorrow's tokens.");
  return retryAt !== null && h("p", "note", "Next try: ", when(retryAt));
}
