// The dialog that shows the last turn's edits, file by file.

import { get } from "./api.js";
import { button, empty, fill, h, icon, problem } from "./dom.js";
import { changeCount, diff } from "./prose.js";

/** @param {string} session @param {() => void} [undo] */
export async function showChanges(session, undo) {
  const content = h("div", "files");
  /** @type {{path: string, diff: string}[]} */
  let files = [];
  try {
    files = await get("changes", { session });
    const none = empty("No edits to show", "A turn's edits appear here until they are undone.");
    fill(content, files.length ? files.map(file) : none);
  } catch (error) {
    fill(content, problem(error));
  }
  const dialog = h("dialog", { "aria-label": "Changes", close: ({ target }) => target.remove() });
  const close = { class: "button quiet", "aria-label": "Close", autofocus: true };
  const undoAndClose = () => {
    dialog.close();
    undo?.();
  };
  const head = h(
    "form",
    { class: "head", method: "dialog" },
    h("h2", {}, "Changes"),
    undo && files.length > 0 && button("Undo these edits", undoAndClose),
    h("button", close, icon("cross")),
  );
  document
    .querySelector("main")
    ?.appendChild(fill(dialog, head, content))
    .showModal();
}

/** @param {{path: string, diff: string}} change */
const file = (change) =>
  h("section", "file", h("h3", {}, change.path, changeCount(change.diff)), diff(change.diff));
