// A question that the turn waits on.

import { button, h, words } from "./dom.js";

/** @typedef {(answer: {answer: "once" | "session" | "no", reason?: string}) => unknown} Reply */

export const ELSEWHERE = "the editor or terminal where the turn was started";

/**
 * No button takes the focus by itself, so a key meant for the draft cannot answer.
 * @param {import("./types.js").Of<"approval">} question
 * @param {Reply} [reply] with none, another process has asked it
 */
export function questionCard({ id, title, reason }, reply) {
  return h(
    "section",
    { class: "question", role: "alert" },
    h("h2", {}, "WorkDSH asks first"),
    h("pre", {}, verbatim(title)),
    h("p", {}, words(reason)),
    reply ? answers(id, reply) : h("p", "where", `Answer it in ${ELSEWHERE}.`),
  );
}

/**
 * Spells out the characters that could hide or reorder a part of what is to be allowed.
 * @param {string} text
 */
function verbatim(text) {
  const spell = (/** @type {string} */ it) => `\\u{${it.codePointAt(0)?.toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, spell);
}

/** @param {string} id @param {Reply} reply */
function answers(id, reply) {
  const key = `reason ${id}`;
  const why = h("input", {
    placeholder: "Or say what to do instead",
    "aria-label": "Reason for denying",
    value: sessionStorage.getItem(key),
    input: ({ target }) => sessionStorage.setItem(key, target.value),
  });
  // The second half of a double click must not land on the next question.
  /** @param {"once" | "session"} answer @returns {(event: MouseEvent) => unknown} */
  const allow = (answer) => (event) => event.detail < 2 && reply({ answer });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    reply({ answer: "no", reason: why.value });
  }
  return h(
    "form",
    { submit },
    button("Allow once", allow("once"), "primary"),
    button("Allow for this session", allow("session")),
    why,
    h("button", "button", "Deny"),
  );
}
