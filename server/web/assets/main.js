// The frame of the page: the top bar, the theme, the keys, and which view is shown.

import { connect } from "./api.js";
import { empty, fill, h, icon } from "./dom.js";
import { forge } from "./forge.js";
import { folderName } from "./format.js";
import { address, here } from "./links.js";
import { tasks } from "./tasks.js";
import { usage } from "./usage.js";
import { wiki } from "./wiki.js";

/** @type {{name: "tasks" | "forge" | "wiki" | "usage", title: string, open: import("./types.js").Section}[]} */
const SECTIONS = [
  { name: "tasks", title: "Tasks", open: tasks },
  { name: "forge", title: "Forge", open: forge },
  { name: "wiki", title: "Wiki", open: wiki },
  { name: "usage", title: "Usage", open: usage },
];

/** The system's theme holds until the user picks the other one. */
function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark";
  if (other === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** @param {import("./types.js").Overview} overview */
function workspacePicker({ workspace, workspaces }) {
  const names = workspaces.map(folderName);
  const options = workspaces.map((path, index) => {
    const isUnique = names.indexOf(names[index]) === names.lastIndexOf(names[index]);
    return h(
      "option",
      { value: path, selected: path === workspace },
      isUnique ? names[index] : path,
    );
  });
  const change = () => {
    location.href = `/?${new URLSearchParams({ workspace: picker.value })}#/${here().section}`;
  };
  const picker = h(
    "select",
    { class: "quiet", "aria-label": "Workspace", title: workspace, change },
    options,
  );
  return picker;
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (typing && event.key === "Escape" && !event.defaultPrevented)
    document.querySelector("main")?.focus();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const section = SECTIONS[Number(event.key) - 1];
  const field = { "/": "input[type=search]", i: "textarea" }[event.key];
  if (section) location.hash = address(section.name);
  else if (field) /** @type {HTMLElement | null} */ (document.querySelector(field))?.focus();
  else return;
  event.preventDefault();
}

/** @param {import("./types.js").Overview} overview */
function start(overview) {
  const tabs = SECTIONS.map(({ name, title }) => h("a", { href: address(name) }, title));
  const theme = {
    class: "button quiet",
    "aria-label": "Switch between light and dark",
    click: toggleTheme,
  };
  const body = h("div", "body");
  fill(
    document.body,
    h(
      "header",
      "bar",
      h(
        "div",
        "place",
        h("img", { src: "/assets/icon.svg", alt: "" }),
        h("b", {}, "WorkDSH"),
        workspacePicker(overview),
      ),
      h("nav", {}, tabs),
      h("button", theme, icon("theme")),
    ),
    h(
      "p",
      { class: "lost", role: "status" },
      "WorkDSH is out of reach. If it has stopped, start it again and open its new address.",
    ),
    body,
  );

  /** @type {{name: string, view: ReturnType<import("./types.js").Section>, life: AbortController} | undefined} */
  let open;
  let visit = new AbortController();
  function route() {
    const { section, id } = here();
    const index = Math.max(
      SECTIONS.findIndex(({ name }) => name === section),
      0,
    );
    const { name, title } = SECTIONS[index];
    visit.abort();
    visit = new AbortController();
    if (open?.name !== name) {
      open?.life.abort();
      const life = new AbortController();
      open = { name, life, view: SECTIONS[index].open(overview, life.signal) };
      fill(body, open.view.pane);
    }
    tabs.forEach((tab, at) => (tab.ariaCurrent = at === index ? "page" : null));
    document.title = `${title} · ${folderName(overview.workspace)} · WorkDSH`;
    body.className = `body ${name} ${id ? "chosen" : ""}`;
    const main = h("main", { tabindex: -1 });
    body.querySelector("main")?.remove();
    body.append(main);
    open.view.show(main, id, visit.signal);
  }
  addEventListener("hashchange", route);
  addEventListener("keydown", shortcut);
  route();
}

applyTheme();
connect().then(start, (error) => fill(document.body, empty("This page is locked", error.message)));
