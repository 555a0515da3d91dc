// The Tasks view: the list of sessions, and the place to start one.

import { get } from "./api.js";
import { composer } from "./composer.js";
import { empty, fill, h, icon } from "./dom.js";
import { folderName, plural, when } from "./format.js";
import { address } from "./links.js";
import { listPane } from "./list.js";
import { showSession } from "./session.js";
import { standing } from "./standing.js";

/** @type {import("./types.js").Section} */
export function tasks(overview, life) {
  const start = {
    class: "button",
    href: address("tasks"),
    click: () => document.querySelector("textarea")?.focus(),
  };
  const list = listPane(
    {
      noun: "sessions",
      none: "No sessions yet. Tasks from this page, the terminal and your editor all appear here.",
      load: (query) => get("sessions", query),
      row,
      action: overview.open ? h("a", start, icon("plus"), "New") : undefined,
    },
    life,
  );
  return {
    pane: list.element,
    show(main, id, signal) {
      if (id) showSession(main, id, overview, list.refresh, signal);
      else if (overview.open) showStart(main, overview);
      else
        fill(
          main,
          empty("Choose a session", "To start a task in this workspace, run `workdsh web` in it."),
        );
    },
  };
}

/** @param {import("./types.js").SessionInfo} session */
function row(session) {
  const { word, tone } = standing(session.running ? "running" : session.outcome);
  const state = session.outcome !== "done" && h("span", `state ${tone}`, word);
  return h(
    "a",
    { class: "row", href: address("tasks", session.id) },
    h("span", "title", session.title),
    h("span", "facts", state, when(session.updated), h("span", {}, plural(session.turns, "turn"))),
  );
}

/** @param {HTMLElement} main @param {import("./types.js").Overview} overview */
function showStart(main, { workspace }) {
  const box = composer();
  /** @type {[string, string][]} */
  const hints = [
    ["@", "names a file"],
    ["/", "lists commands"],
    ["Shift Enter", "starts a new line"],
  ];
  fill(
    main,
    h(
      "div",
      "start",
      h("h1", {}, "New task in ", h("span", {}, folderName(workspace))),
      h(
        "p",
        "lead",
        "WorkDSH reads, edits and runs commands here, and asks before it goes further.",
      ),
      box.element,
      h(
        "p",
        "keys",
        hints.map(([key, meaning]) => h("span", {}, h("kbd", {}, key), meaning)),
      ),
    ),
  );
  box.focus();
}
