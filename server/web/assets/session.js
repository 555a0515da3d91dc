// One session, live: its transcript, the reply that is streaming in, its plan and its question.

import { Refusal, get, watch } from "./api.js";
import { composer } from "./composer.js";
import { empty, fill, h, icon, problem, slot } from "./dom.js";
import { address, backLink } from "./links.js";
import { changeCount, diff, prose } from "./prose.js";
import { standing } from "./standing.js";
import { Transcript } from "./transcript.js";

/** @import {Entry, Frame, Overview, Step} from "./types.js" */

const ELSEWHERE = "the editor or terminal where the turn was started";

/** @type {Record<Step["status"], import("./dom.js").Icon>} */
const STEP_ICONS = { pending: "ring", in_progress: "arrow", completed: "check", failed: "cross" };

/**
 * @param {HTMLElement} main
 * @param {string} id
 * @param {Overview} overview
 * @param {() => void} changed called when the session starts or ends a turn
 * @param {AbortSignal} signal
 */
export function showSession(main, id, overview, changed, signal) {
  const box = composer(id);
  const [head, stored, live, waiting] = [
    h("header", "head"),
    h("div"),
    h("div", "draft"),
    h("div"),
  ];
  const plan = h("details", {
    class: "plan",
    open: matchMedia("(min-width: 1240px)").matches,
    hidden: true,
  });
  const earlier = h(
    "button",
    { class: "button earlier", hidden: true, click: loadEarlier },
    "Show earlier events",
  );
  const scroller = h("div", "scroller", h("div", "column", earlier, stored, live, waiting));
  const dock = h("div", { class: "dock column", hidden: true }, box.element);
  const view = h("div", "session", head, scroller, plan, dock);
  /** @type {Entry[]} */
  let entries = [];
  let transcript = new Transcript(false);
  /** @type {Frame | undefined} */
  let latest;

  /** @param {Entry[]} all @param {boolean} hasEarlier */
  function rebuild(all, hasEarlier) {
    entries = all;
    transcript = new Transcript(latest?.session.kind === "forge");
    for (const entry of entries) transcript.add(entry);
    earlier.hidden = !hasEarlier;
    fill(stored, transcript.element);
    if (!latest?.running) transcript.settle();
  }

  async function loadEarlier() {
    const before = entries[0].seq;
    const page = await get("events", { session: id, before }, signal);
    if (entries[0].seq !== before) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    rebuild([...page.records, ...entries], page.earlier);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  /** @param {string} label @param {() => unknown} click */
  const button = (label, click, style = "") =>
    h("button", { class: `button ${style}`, click }, label);

  const drawHead = slot(
    head,
    (
      /** @type {{title: string, state: Parameters<typeof standing>[0], isTask: boolean, idle: boolean}} */ it,
    ) => {
      const { word, tone } = standing(it.state);
      changed();
      return [
        backLink("tasks"),
        h("h1", { title: it.title }, it.title),
        h("span", { class: `state ${tone}`, role: "status" }, word),
        it.isTask && h("a", { class: "button quiet", href: address("forge", id) }, "Batches"),
        it.isTask &&
          button("Changes", () => showChanges(id, it.idle && (() => box.submit("/undo"))), "quiet"),
        it.idle && it.state !== "done" && button("Resume", () => box.submit("/resume"), "primary"),
      ];
    },
  );

  const drawPlan = slot(plan, (/** @type {Step[]} */ steps) => {
    plan.hidden = !steps.length;
    const done = steps.filter(({ status }) => status === "completed").length;
    const items = steps.map(({ step, status, result }) =>
      h(
        "li",
        status,
        icon(STEP_ICONS[status], status.replace("_", " ")),
        h("span", {}, step, result && h("small", {}, result)),
      ),
    );
    return [
      h("summary", {}, icon("next"), "Plan", h("span", {}, `${done} of ${steps.length}`)),
      h("ol", {}, items),
    ];
  });

  const drawLive = slot(live, (/** @type {Frame["draft"]} */ draft) => [
    draft?.reasoning && h("div", "thinking", h("p", "thought", draft.reasoning.trim())),
    draft && draft.markdown.length > 0 && prose(draft.markdown),
    draft?.failure && problem(draft.failure),
  ]);

  const drawWaiting = slot(
    waiting,
    (
      /** @type {Pick<Transcript, "question" | "unsaved"> & Pick<Frame, "running">} */ {
        question,
        unsaved,
        running,
      },
    ) => {
      if (question)
        return questionCard(
          question,
          running === "here" &&
            ((answer) => box.act("answer", { id: question.id, ...answer }).then(box.focus)),
        );
      if (unsaved)
        return h("p", "callout warn", `Save ${unsaved.join(", ")} in your editor to continue.`);
      if (running === "elsewhere")
        return h(
          "p",
          "working",
          icon("spinner"),
          `Running in another process. Steer or stop it in ${ELSEWHERE}.`,
        );
      return running && h("p", "working", icon("spinner"), "Working");
    },
  );

  /** @param {Frame} frame */
  function show(frame) {
    const isFirst = !view.isConnected;
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    const { session, running, records, draft } = (latest = frame);
    if (frame.earlier || !entries.length) rebuild(records, frame.earlier);
    else for (const entry of records) transcript.add(entries[entries.push(entry) - 1]);
    if (!running) transcript.settle();
    transcript.progress(draft?.progress ?? {});

    const { question, unsaved } = transcript;
    const isTask = session.kind === "task";
    const state = question || unsaved ? "asking" : running ? "running" : session.outcome;
    drawHead({ title: session.title, state, isTask, idle: isTask && overview.open && !running });
    drawPlan(frame.plan);
    drawLive(draft);
    drawWaiting({ question, unsaved, running });
    dock.hidden = !overview.open || !isTask || running === "elsewhere";
    box.setRunning(running === "here");
    if (isFirst) fill(main, view);
    if (isFirst && document.activeElement === document.body) box.focus();
    if (isFirst || atEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  /** A broken connection leaves the session on the screen. @param {unknown} error */
  function failed(error) {
    if (error instanceof Refusal && !view.isConnected)
      fill(main, empty("This session cannot be shown", error.message));
  }
  watch(id, show, failed, signal);
}

/**
 * No button takes the focus by itself, so a key meant for the draft cannot answer.
 * @param {Extract<Entry, {type: "approval"}>} question
 * @param {false | ((answer: {answer: string, reason?: string}) => void)} reply
 */
function questionCard({ title, reason }, reply) {
  const card = h(
    "section",
    { class: "question", role: "alert" },
    h("h2", {}, "WorkDSH asks first"),
    h("pre", {}, title),
    h("p", {}, reason),
  );
  if (!reply) return fill(card, [...card.children], h("p", "where", `Answer it in ${ELSEWHERE}.`));
  const why = h("input", {
    placeholder: "Or say what to do instead",
    "aria-label": "Reason for denying",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    reply({ answer: "no", reason: why.value });
  };
  card.append(
    h(
      "form",
      { submit },
      h(
        "button",
        { class: "button primary", type: "button", click: () => reply({ answer: "once" }) },
        "Allow once",
      ),
      h(
        "button",
        { class: "button", type: "button", click: () => reply({ answer: "session" }) },
        "Allow for this session",
      ),
      why,
      h("button", "button", "Deny"),
    ),
  );
  return card;
}

/** The last turn's edits, file by file. @param {string} session @param {false | (() => void)} undo */
async function showChanges(session, undo) {
  const dialog = h("dialog", { "aria-label": "Changes", close: ({ target }) => target.remove() });
  /** @type {{path: string, diff: string}[]} */
  let files = [];
  let content;
  try {
    files = await get("changes", { session });
    content = files.map((file) =>
      h("section", "file", h("h3", {}, file.path, changeCount(file.diff)), diff(file.diff)),
    );
    if (!files.length)
      content = empty(
        "No edits to show",
        "The files that a turn edits appear here, until it is undone.",
      );
  } catch (error) {
    content = problem(error);
  }
  const undoing =
    undo && files.length > 0 && h("button", { class: "button", click: undo }, "Undo these edits");
  const close = h(
    "button",
    { class: "button quiet", "aria-label": "Close", autofocus: true },
    icon("cross"),
  );
  fill(
    dialog,
    h("form", { class: "head", method: "dialog" }, h("h2", {}, "Changes"), undoing, close),
    h("div", "files", content),
  );
  document.querySelector("main")?.appendChild(dialog).showModal();
}
