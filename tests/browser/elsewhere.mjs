// A long turn that another process runs, until that process is killed. Then another workspace.

import assert from "node:assert/strict";
import { follow, page, press, see, visit } from "./page.mjs";

await visit(async () => {
  await follow("From another process");
  await see("Running in another process");
  await see("99.txt", ".call");
  await press("Show earlier events");
  await see("From another process", ".transcript");
  assert.equal(await page.locator(".call").count(), 100);
  console.log("watching");

  await see("Answer it in the editor or terminal", ".question");
  assert.equal(await page.getByRole("button", { name: /Allow|Stop/ }).count(), 0);
  console.log("the question is shown");
  await see("Interrupted", ".head");
  assert.equal(await page.locator(".question").count(), 0);

  await page.getByRole("combobox", { name: "Workspace" }).selectOption({ label: "second" });
  await follow("In the second folder");
  await see("Done.", ".transcript");
  assert.equal(await page.getByRole("textbox").count(), 0);
  console.log("the other workspace is shown");
  await see("WorkDSH is out of reach", "body");
});
