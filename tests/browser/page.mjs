// Opens the address that is the script's argument in headless Chromium.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export const MARKUP = "<img src=x onerror=alert(1)>";

const address = new URL(process.argv[2]);
const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
export const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });

export const see = (text, within = "main") =>
  page.locator(within).getByText(text).first().waitFor();
export const press = (name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (name, within = "body") =>
  page.locator(within).getByRole("link", { name }).first().click();

/** Runs the steps. Any script error, pop-up, breach of the policy or request that leaks fails them. */
export async function visit(steps) {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on(
    "console",
    (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => {
    const isOwn = new URL(request.url()).origin === address.origin;
    if (!isOwn || request.headers().referer) faults.push(`requested ${request.url()}`);
  });
  try {
    await page.goto(address.href);
    await steps();
    assert.deepEqual(await page.context().cookies(), []);
    assert.doesNotMatch(page.url(), /token/);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}

/** Nothing that a text asked for has become an element. */
export async function assertInert() {
  assert.equal(await page.locator(".body :is(img, script, [onerror])").count(), 0);
}

export async function assertFitsNarrowWindow() {
  const wide = page.viewportSize();
  await page.setViewportSize({ width: 360, height: 700 });
  const overflowing = await page
    .locator("html, main, .scroller")
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).length);
  assert.equal(overflowing, 0);
  await page.setViewportSize(wide);
}
