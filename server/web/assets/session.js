// One session, live: its transcript, the reply that is streaming in, its plan and its question.

import { Refusal, get, watch } from "./api.js";
import { showChanges } from "./changes.js";
import { composer } from "./composer.js";
import { button, empty, fill, h, icon, problem, slot } from "./dom.js";
import { address, backLink } from "./links.js";
import { prose } from "./prose.js";
import { ELSEWHERE, questionCard } from "./question.js";
import { standing } from "./standing.js";
import { Transcript } from "./transcript.js";

/** @import {Entry, Frame, Overview, Step} from "./types.js" */
/** @typedef {Pick<Transcript, "question" | "unsaved"> & Pick<Frame, "running">} Wait */

/** Where the plan has a column of its own, as in tasks.css. */
const WIDE = matchMedia("(min-width: 1240px)");

/** These bring the end into view even for someone who has scrolled up. */
const CALLS_FOR_ATTENTION = ["turn_started", "approval", "save_needed"];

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
  const head = h("header", "head");
  const [stored, live, waiting] = [h("div"), h("div", "draft"), h("div")];
  const plan = h("details", { class: "plan", open: WIDE.matches });
  const earlier = button("Show earlier events", () => loadEarlier().catch(box.complain), "earlier");
  const scroller = h("div", "scroller", h("div", "column", earlier, stored, live, waiting));
  const dock = h("div", "dock column", box.element);
  const view = h("div", "session", head, scroller, plan, dock);
  const [drawHead, drawWaiting] = [slot(head, heading), slot(waiting, wait)];
  const [drawPlan, drawLive] = [slot(plan, checklist), slot(live, streaming)];
  const end = stayAtEnd(scroller);
  /** @type {Entry[]} */
  let entries = [];
  let transcript = new Transcript(false);
  /** @type {Frame} */
  let latest;

  /** @param {Entry[]} all @param {boolean} hasEarlier */
  function rebuild(all, hasEarlier) {
    entries = all;
    transcript = new Transcript(latest.session.kind === "forge");
    for (const entry of entries) transcript.add(entry);
    if (!latest.running) transcript.settle();
    earlier.hidden = !hasEarlier;
    fill(stored, transcript.element);
  }

  async function loadEarlier() {
    const before = entries[0].seq;
    const page = await get("events", { session: id, before }, signal);
    if (entries[0].seq !== before) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    rebuild([...page.records, ...entries], page.earlier);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  /** @param {{title: string, state: import("./standing.js").State, isTask: boolean, isIdle: boolean}} session */
  function heading({ title, state, isTask, isIdle }) {
    const { word, tone } = standing(state);
    const undo = isIdle ? () => box.submit("/undo") : undefined;
    changed();
    return [
      backLink("tasks"),
      h("h1", { title }, title),
      h("span", { class: `state ${tone}`, role: "status" }, word),
      isTask && h("a", { class: "button quiet", href: address("forge", id) }, "Batches"),
      isTask && button("Changes", () => showChanges(id, undo), "quiet"),
      isIdle && state !== "done" && button("Resume", () => box.submit("/resume"), "primary"),
    ];
  }

  /** What the turn is waiting for. @param {Wait} turn */
  function wait({ question, unsaved, running }) {
    const isHere = running === "here";
    /** @type {import("./question.js").Reply} */
    const reply = (answer) => box.act("answer", { id: question?.id, ...answer }).then(box.focus);
    if (question) return questionCard(question, isHere ? reply : undefined);
    if (unsaved) return h("p", "callout warn", `Save ${unsaved.join(", ")} to continue.`);
    const text = isHere ? "Working" : `Running in another process. Steer it in ${ELSEWHERE}.`;
    return (
      running &&
      h("p", "working", icon("spinner"), latest.session.kind === "task" ? text : "Distilling")
    );
  }

  /** @param {Frame} frame */
  function show(frame) {
    const { session, running, records, draft } = (latest = frame);
    if (frame.earlier || !entries.length) {
      rebuild(records, frame.earlier);
    } else {
      entries.push(...records);
      for (const entry of records) transcript.add(entry);
      if (!running) transcript.settle();
    }
    transcript.progress(draft?.progress ?? {});

    const { question, unsaved } = transcript;
    const isTask = session.kind === "task";
    const state = question || unsaved ? "asking" : running ? "running" : session.outcome;
    drawHead({ title: session.title, state, isTask, isIdle: isTask && overview.open && !running });
    drawPlan(frame.plan);
    drawLive(draft);
    drawWaiting({ question, unsaved, running });
    dock.hidden = !overview.open || !isTask || running === "elsewhere";
    box.setRunning(running === "here");
    if (!view.isConnected) {
      fill(main, view);
      if (document.activeElement === document.body) box.focus();
    }
    end.follow(records.some(({ type }) => CALLS_FOR_ATTENTION.includes(type)));
  }

  /** A broken connection leaves the session on the screen. @param {unknown} error */
  function failed(error) {
    if (view.isConnected || !(error instanceof Refusal)) return;
    fill(main, empty("This session cannot be shown", error.message));
  }

  WIDE.addEventListener("change", () => (plan.open = WIDE.matches), { signal });
  watch(id, show, failed, signal);
}

/** Keeps the end in view until the user scrolls up, or opens something to read it. @param {HTMLElement} scroller */
function stayAtEnd(scroller) {
  let [pinned, top] = [true, 0];
  const isNearEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  function follow(force = false) {
    pinned ||= force;
    if (pinned) scroller.scrollTop = scroller.scrollHeight;
  }
  scroller.addEventListener("scroll", () => {
    pinned = isNearEnd() || (pinned && scroller.scrollTop >= top);
    top = scroller.scrollTop;
  });
  scroller.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("details:not([open])")) pinned = false;
  });
  new ResizeObserver(() => follow()).observe(scroller);
  return { follow };
}

/** @param {Step[]} steps */
function checklist(steps) {
  if (!steps.length) return [];
  const done = steps.filter(({ status }) => status === "completed").length;
  const items = steps.map(({ step, status, result }) => {
    const text = h("span", {}, step, result && h("small", {}, result));
    return h("li", status, icon(STEP_ICONS[status], status.replace("_", " ")), text);
  });
  const count = h("span", {}, `${done} of ${steps.length}`);
  return [h("summary", {}, icon("next"), "Plan", count), h("ol", {}, items)];
}

/** @param {Frame["draft"]} draft */
function streaming(draft) {
  if (!draft) return [];
  return [
    draft.reasoning && h("div", "thinking", h("p", "thought", draft.reasoning.trim())),
    draft.markdown.length > 0 && prose(draft.markdown),
    draft.failure && problem(draft.failure),
  ];
}
