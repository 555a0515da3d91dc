// Four batches: a page, its promotion to a skill, a dead letter, and a refused reply that waits for its retry.

import assert from "node:assert/strict";
import { MARKUP, assertFitsNarrowWindow, assertInert, follow, page, see, visit } from "./page.mjs";

const batch = (number) => `[aria-label="Batch ${number}"]`;

await visit(async () => {
  await follow("Forge", "nav");
  await see("550 of 200,000 tokens today");
  assert.deepEqual(await page.locator(".queue dd").allInnerTexts(), ["0", "0", "1", "2", "1"]);
  for (const [number, texts] of [
    [1, ["Completed", "Run by hand", "Wiki page"]],
    [2, ["Completed", "Skill"]],
    [3, ["Dead letter", "Try 2", "workdsh forge retry"]],
    [4, ["Waiting", "There is no page or skill no-such-page", "Next try"]],
  ]) {
    for (const text of texts) await see(text, batch(number));
  }
  await assertFitsNarrowWindow();

  await follow("Worker session", batch(3));
  await see('"id": "no-such-page"', ".transcript");
  await page.goBack();
  await page
    .getByRole("combobox", { name: "Source session" })
    .selectOption({ label: "Check the build again" });
  await page.locator(batch(1)).waitFor({ state: "detached" });
  await follow("Check the build again", batch(2));
  await see("The forge learned", ".transcript");

  await follow("Check the build", ".transcript .note");
  await see("Run sh check.sh", "article ol");
  await see("This is stale");
  await see("changed", ".cites");
  await see("stale", ".pane");
  assert.equal(await page.locator(".row", { hasText: "Check the build" }).count(), 1);
  await see("Check the build again", ".lineage");
  await assertFitsNarrowWindow();
  await page.locator(".lineage .chip").click();
  await see("This is now the skill");

  await page.getByRole("searchbox").fill("logo");
  await page.locator(".row", { hasText: "Check the build" }).first().waitFor({ state: "detached" });
  await follow("Notes", ".pane");
  await see(`Notes ${MARKUP}`, "h1");
  await see("<script>alert(1)</script>");
  await assertInert();
  const links = await page
    .locator(".prose a")
    .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  assert.deepEqual(links, ["https://example.invalid/a.png", "#/wiki/check-the-build"]);
});
