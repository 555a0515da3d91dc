/** The chat's page: a transcript above a composer. The extension tells it what to show. */

import type { ToView } from "../src/protocol";
import { Composer } from "./composer";
import { commandButton, element, post } from "./page";
import { Transcript } from "./transcript";

function setUp(): HTMLElement {
  const key = commandButton("Set API key", "link", "setKey");
  return element("p", "", key, " · ", commandButton("Open settings", "link", "openSettings"));
}

const introduction =
  "Describe a task, or select code and pick a code action. You can keep typing while it works.";
const welcome = element(
  "div",
  "welcome",
  element("h2", "", "WorkDSH"),
  element("p", "note", introduction),
  setUp(),
);
const composer = new Composer();
let transcript = new Transcript();
const content = element("div", "content", transcript.node, welcome);
const scroller = element("main", "", content);
document.body.append(scroller, composer.node);

// The view follows the end until the user scrolls up.
let [follows, lastTop] = [true, 0];
scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  follows = scrollHeight - scrollTop - clientHeight < 8 || (follows && scrollTop >= lastTop);
  lastTop = scrollTop;
});
const sizes = new ResizeObserver(() => {
  if (follows) scroller.scrollTop = scroller.scrollHeight;
});
sizes.observe(content);
sizes.observe(scroller);

function receive(message: ToView): void {
  switch (message.kind) {
    case "session":
      transcript = new Transcript();
      for (const event of message.events) transcript.add(event);
      if (transcript.running && !message.running) transcript.end("This turn is not running here.");
      content.replaceChildren(transcript.node, welcome);
      follows = true;
      break;
    case "event":
      transcript.add(message.event);
      follows ||= ["turn_started", "approval"].includes(message.event.type);
      break;
    case "label":
      composer.labels[message.of].textContent = message.text;
      break;
    case "completions":
      composer.complete(message.typed, message.items);
      break;
    case "refused":
      transcript.node.append(element("div", "problem", message.reason, setUp()));
      composer.input.value ||= message.text;
      break;
    case "focus":
      composer.input.focus();
      break;
  }
  composer.show(transcript.running, transcript.usage);
  content.ariaBusy = String(transcript.running);
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => receive(data));
window.addEventListener("focus", () => {
  if (document.activeElement === document.body) composer.input.focus();
});
composer.show(false, transcript.usage);
post({ kind: "ready" });
