// The page's own addresses: `#/section/id`.

import { h, icon, tag } from "./dom.js";

/** @param {"tasks" | "forge" | "wiki" | "usage"} section @param {string} [id] */
export const address = (section, id) => `#/${section}${id ? `/${encodeURIComponent(id)}` : ""}`;

export function here() {
  const [, section = "", id = ""] = location.hash.split("/");
  // Unlike decodeURIComponent, this takes a mistyped address without throwing.
  return { section, id: new URLSearchParams(`id=${id}`).get("id") ?? "" };
}

/** @param {import("./types.js").PageRef} page */
export function pageLink({ id, kind, title, stale }) {
  const attributes = { class: `chip ${kind}`, href: address("wiki", id) };
  return h(
    "a",
    attributes,
    icon(kind, kind),
    h("span", {}, title || id),
    stale && tag("stale", "warn"),
  );
}

/** Leads back to the list, in a window too narrow to show both. @param {"tasks" | "wiki"} section */
export function backLink(section) {
  const attributes = {
    class: "button quiet back",
    href: address(section),
    "aria-label": "Back to the list",
  };
  return h("a", attributes, icon("back"));
}
