// The Wiki view: pages and skills, where each came from, and whether the code still bears it out.

import { get } from "./api.js";
import { empty, fill, h, icon, tag } from "./dom.js";
import { plural, when } from "./format.js";
import { address, backLink, pageLink } from "./links.js";
import { listPane } from "./list.js";
import { prose } from "./prose.js";

/** @import {Markdown, Page, PageRef, SessionInfo} from "./types.js" */

/** @type {import("./types.js").Section} */
export function wiki(_, life) {
  const list = listPane(
    {
      noun: "pages and skills",
      none: "No pages yet. The forge writes them from finished tasks.",
      load: (query) => get("pages", query),
      row,
    },
    life,
  );
  return {
    pane: list.element,
    async show(main, id, signal) {
      const missing = (/** @type {Error} */ error) => [
        backLink("wiki"),
        empty("This page cannot be shown", error.message),
      ];
      fill(main, id ? await get("page", { id }, signal).then(article, missing) : introduction());
    },
  };
}

const introduction = () =>
  empty(
    "What this project has learned",
    "Choose a page, or search. The forge writes pages from finished tasks, and makes a skill of a procedure that worked twice. To add your own, put a Markdown file in `.dsh/knowledge-forge/wiki/pages`.",
  );

/** @param {PageRef & {snippet: string}} hit */
const row = ({ id, kind, title, snippet, stale }) =>
  h(
    "a",
    { class: "row", href: address("wiki", id) },
    h(
      "span",
      "line",
      h("span", "title", title),
      kind === "skill" && tag("skill", "skill"),
      stale && tag("stale", "warn"),
    ),
    h("span", "snippet", snippet),
  );

/** @param {{page: Page, markdown: Markdown, sources: SessionInfo[]}} found */
function article({ page, markdown, sources }) {
  const body = prose(markdown);
  if (body.firstElementChild?.tagName !== "H1") body.prepend(h("h1", {}, page.title));
  const facts = h(
    "p",
    "facts",
    tag(page.kind === "skill" ? "Skill" : "Wiki page", page.kind),
    h("span", {}, page.edited ? "Written or edited by hand" : "Written by the forge"),
    when(page.updated),
  );
  const cites = page.cites.map(({ path, quote, stale }) =>
    h(
      "li",
      {},
      h("p", {}, h("span", "title", path), stale ? tag("changed", "warn") : icon("check", "holds")),
      quote && h("pre", {}, quote),
    ),
  );
  const warning =
    "This is stale: code that it quotes has changed. Check it against the files before you rely on it.";
  return h(
    "div",
    "page",
    h(
      "article",
      {},
      h("header", {}, backLink("wiki"), facts),
      page.stale && h("p", "callout warn", warning),
      body,
    ),
    h(
      "aside",
      {},
      lineage(page, sources),
      cites.length > 0 && [h("h2", {}, "Code that it cites"), h("ul", "cites", cites)],
      page.keywords.length > 0 && [h("h2", {}, "Keywords"), h("p", {}, page.keywords.join(", "))],
      h("h2", {}, "File"),
      h("p", "path", page.path),
    ),
  );
}

/** The way from turns to a page to a skill. @param {Page} page @param {SessionInfo[]} sources */
function lineage(page, sources) {
  if (!page.sessions.length && !page.link) return [];
  const unknown = page.sessions.length - sources.length;
  const turns = [
    ...sources.map(({ id, title }) => h("a", { href: address("tasks", id) }, title)),
    unknown > 0 && h("span", {}, `${plural(unknown, "session")} not on this machine`),
  ];
  const stage = (/** @type {PageRef["kind"]} */ kind, /** @type {string} */ otherwise) =>
    page.kind === kind
      ? h("b", {}, `This ${kind === "wiki" ? "page" : kind}`)
      : page.link
        ? pageLink(page.link)
        : h("span", {}, otherwise);
  const steps = [
    h("li", {}, icon("turn"), h("div", {}, page.sessions.length ? turns : "No session")),
    h("li", {}, icon("wiki"), h("div", {}, stage("wiki", "Its page is gone"))),
    h(
      "li",
      {},
      icon("skill"),
      h("div", {}, stage("skill", "A skill, once it works in a second session")),
    ),
  ];
  return [h("h2", {}, "From turn to skill"), h("ol", "lineage", steps)];
}
