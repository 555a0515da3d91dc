// A session's stored events, drawn one after another.

import { code, fill, fold, h, icon, words } from "./dom.js";
import { duration, plural, tokens, when } from "./format.js";
import { pageLink } from "./links.js";
import { changeCount, diff, prose } from "./prose.js";
import { standing } from "./standing.js";

/** @import {Entry, Of} from "./types.js" */

/** Longer diffs start folded. */
const SHORT_DIFF = 3000;

/** @type {Record<Of<"tool_finished">["status"], import("./dom.js").Icon>} */
const STATUS_ICONS = {
  ok: "check",
  failed: "cross",
  denied: "dash",
  interrupted: "pause",
  skipped: "dash",
};

const VERDICTS = { once: "Allowed once", session: "Allowed for this session", no: "Denied" };

export class Transcript {
  element = h("div", { class: "transcript", role: "log" });
  /** @type {Of<"approval"> | undefined} the question that waits for an answer */
  question;
  /** @type {string[] | undefined} the files that wait to be saved */
  unsaved;
  /** @type {Map<string, {start: Of<"tool_started">, row: HTMLElement}>} */
  #calls = new Map();
  /** @type {number | undefined} */
  #began;
  #isForge;

  /** @param {boolean} isForge the forge's exchanges are JSON, not prose */
  constructor(isForge) {
    this.#isForge = isForge;
  }

  /** @param {Entry} entry */
  add(entry) {
    const drawn = this.#draw(entry);
    for (const part of [drawn].flat()) if (part) this.element.append(part);
  }

  /** What was open when a turn ended, or its process died, is open no more. */
  settle() {
    for (const { row } of this.#calls.values())
      row.querySelector(".icon")?.replaceWith(icon("pause", "unfinished"));
    this.#calls.clear();
    this.question = this.unsaved = undefined;
  }

  /** Shows the latest word from each running call. @param {Record<string, string>} latest */
  progress(latest) {
    for (const [id, { row }] of this.#calls) {
      row.querySelector(".progress")?.replaceChildren(latest[id] ?? "");
    }
  }

  /** @param {Entry} entry @returns {import("./dom.js").Child | import("./dom.js").Child[]} */
  #draw(entry) {
    switch (entry.type) {
      case "turn_started":
        this.settle();
        this.#began = entry.at;
        if (entry.resumed) return note(`Resumed with ${entry.model}`);
        if (this.#isForge) return aside("What the forge sent", pretty(entry.task));
        return [
          said(entry.task, when(entry.at)),
          entry.context && aside("From the editor", entry.context),
        ];
      case "steered":
        return said(entry.text, h("span", {}, "steering"));
      case "reply": {
        const body = this.#isForge ? h("pre", "output", pretty(entry.text)) : prose(entry.markdown);
        return [entry.reasoning && reasoning(entry.reasoning), entry.text.trim() && body];
      }
      case "tool_started": {
        const row = call(entry);
        this.#calls.set(entry.id, { start: entry, row });
        return row;
      }
      case "tool_finished": {
        const open = this.#calls.get(entry.id);
        const row = call(open?.start, entry);
        this.#calls.delete(entry.id);
        if (this.question?.call === entry.id) this.question = undefined;
        return open ? void open.row.replaceWith(row) : row;
      }
      case "approval":
        this.question = entry;
        return;
      case "answered":
        this.question = undefined;
        return note(VERDICTS[entry.answer], entry.reason && `: ${entry.reason}`);
      case "save_needed":
      case "saved":
        this.unsaved = "paths" in entry ? entry.paths : undefined;
        return;
      case "turn_ended":
        this.settle();
        return ending(entry, this.#began);
      case "recalled":
        return fold("aside", [icon("next"), `Recalled ${plural(entry.pages.length, "page")}`], () =>
          h("div", "chips", entry.pages.map(pageLink)),
        );
      case "learned":
        return h("div", "note chips", "The forge learned", entry.pages.map(pageLink));
      case "compacted":
        return aside("Earlier messages were summarised", entry.summary);
      case "nudged":
        return aside("A note to the model", entry.text);
      case "retrying":
        return note(`Trying again after ${duration(entry.seconds * 1000)}: ${entry.reason}`);
      case "undone":
        return (
          entry.paths.length > 0 &&
          h("div", "note chips", "Took back the edits to", entry.paths.map(code))
        );
      case "model_chosen":
        return note(`Model: ${entry.name}`);
      case "notice":
        return h("p", "callout warn", words(entry.text));
    }
  }
}

/** @param {...import("./dom.js").Child} parts */
const note = (...parts) => h("p", "note", parts);

/** @param {string} text @param {HTMLElement} label */
const said = (text, label) => h("div", "said", h("p", {}, text), label);

/** @param {string} title @param {string} text */
const aside = (title, text) => fold("aside", [icon("next"), title], () => h("pre", "output", text));

/** @param {string} text */
function reasoning(text) {
  const summary = [icon("next"), "Reasoning", h("span", "preview", text.slice(0, 200))];
  return fold("aside", summary, () => h("p", "thought", text.trim()));
}

/** Indents a text that is JSON. @param {string} text */
function pretty(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

/**
 * A row of the timeline. Its start may lie before the events that are loaded.
 * @param {Of<"tool_started">} [start]
 * @param {Of<"tool_finished">} [end]
 */
function call(start, end) {
  // The bar's scale is logarithmic, from a millisecond to a minute.
  const share = end && Math.min(Math.log1p(end.ms) / Math.log(60_000), 1);
  const verdict =
    end && end.status !== "ok" && (end.exitCode ? `exit ${end.exitCode}` : end.status);
  const summary = [
    end ? icon(STATUS_ICONS[end.status], end.status) : icon("spinner", "running"),
    h("span", "title", start?.title ?? end?.name),
    !end && h("span", "title progress"),
    end?.diff && changeCount(end.diff),
    verdict && h("span", "verdict", verdict),
    end && h("span", { class: "span", "--share": share }),
    end && h("span", "took", duration(end.ms)),
  ];
  const content = () => {
    if (end?.diff) return diff(end.diff);
    const given = Object.entries(start?.arguments ?? {}).flatMap(([name, value]) => [
      h("dt", {}, name),
      h("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
    ]);
    return [
      given.length > 0 && h("dl", "arguments", given),
      end?.output && h("pre", "output", end.output),
    ];
  };
  const row = fold(`call ${end?.status ?? "running"}`, summary, content);
  // Filled now, not at the toggle event, so that the view knows its height when it scrolls to the end.
  if (end?.diff && end.diff.length < SHORT_DIFF && row.lastElementChild) {
    fill(row.lastElementChild, content());
    row.open = true;
  }
  return row;
}

/** @param {Of<"turn_ended">} end @param {number} [began] */
function ending({ outcome, text, rounds, usage, at }, began) {
  const { word, tone } = standing(outcome);
  const facts = [
    plural(rounds, "round"),
    began && duration(at - began),
    usage.input && tokens(usage),
  ];
  return [
    outcome !== "done" && outcome !== "cancelled" && h("p", `callout ${tone}`, words(text)),
    h(
      "p",
      "ending facts",
      h("span", `state ${tone}`, word),
      facts.map((fact) => (fact ? h("span", {}, fact) : null)),
    ),
  ];
}
