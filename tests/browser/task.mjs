// A task from its first key to its undo, with a reload at each point where something could be lost.

import assert from "node:assert/strict";
import {
  MARKUP,
  assertFitsNarrowWindow,
  assertInert,
  follow,
  page,
  press,
  see,
  visit,
} from "./page.mjs";

await visit(async () => {
  const box = page.getByRole("textbox", { name: "Task" });
  await see("No sessions yet", ".pane");
  await page.keyboard.type("/hel");
  await see("List the commands", ".menu");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await see("/resume", ".answer");

  await box.fill(`Fix ${MARKUP}`);
  await page.keyboard.press("Enter");
  await see(".env", ".question");
  await box.fill("An unsent draft");
  await page.reload();
  await see(`Fix ${MARKUP}`, ".transcript");
  await see("Change the word", ".plan");
  await see(`${MARKUP}.txt`, ".call");
  await see("new", ".diff ins");
  assert.match(await page.locator(".took").first().innerText(), /^[\d.]+ m?s$/);
  await assertFitsNarrowWindow();
  await press("Allow once");
  await see(".env.\\u{202e}local", ".question");
  const why = page.getByRole("textbox", { name: "Reason for denying" });
  await why.fill("Leave that one alone");
  await page.reload();
  await why.press("Enter");

  await see("The first half", ".draft");
  await page.reload();
  await see("first", ".draft strong");
  await see("Weighing it", ".draft");
  assert.equal(await box.inputValue(), "An unsent draft");
  console.log("the first half outlived a reload");
  await see("Done", ".head");
  await see(`The first half and the second. ${MARKUP}`, ".transcript");
  assert.equal(await page.getByText("The first half").count(), 1);
  await assertInert();

  await press("Send");
  await see("Thinking", ".draft");
  await press("Stop");
  await see("Stopped", ".head");
  await page.getByRole("combobox", { name: "Model" }).selectOption("cheap");
  await see("The model is now cheap");
  await press("Resume");
  await see("Resumed and done.", ".transcript");

  await press("Changes");
  await see("old", "dialog del");
  await press("Undo these edits");
  await see("Took back the edits to", ".transcript");

  await page.getByRole("searchbox").fill("no such words");
  await see("No sessions match", ".pane");
  await page.getByRole("searchbox").fill("RESUMED AND");
  await see(`Fix ${MARKUP}`, ".pane");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("4");
  await see("edit_file", "table");
  assert.ok((await page.locator(".plot i").count()) >= 4);
  await assertFitsNarrowWindow();

  const ground = () =>
    page.locator("html").evaluate((it) => it.computedStyleMap().get("background-color").toString());
  const light = await ground();
  await press("Switch between light and dark");
  await page.reload();
  await follow("Forge", "nav");
  await see("No batches yet");
  assert.notEqual(await ground(), light);

  await page.evaluate("localStorage.clear()");
  await page.reload();
  await see("This page is locked", "body");
});
