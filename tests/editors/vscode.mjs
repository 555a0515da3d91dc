// What the user does in tests/vscode.rs. It runs in the project's folder.
// With SCREENSHOTS set to a folder, it saves a picture of each scene there.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const [url, key] = process.argv.slice(2);
const DEADLINE = 60_000;
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 1200, height: 860 } });
page.setDefaultTimeout(DEADLINE);

const chat = page.frameLocator("iframe.webview").frameLocator("#active-frame");
const box = page.locator(".quick-input-box input");
const line = (text) => page.locator(".editor-instance .view-line", { hasText: text }).first();
const row = (view, text) =>
  page
    .locator(".pane", { has: page.locator(`h3[aria-label^="${view}"], h3:text-is("${view}")`) })
    .locator(".monaco-list-row", { hasText: text });
const disk = (path) => readFileSync(path, "utf8");

async function until(what, holds) {
  const end = Date.now() + DEADLINE;
  while (!(await holds())) {
    assert(Date.now() < end, `timed out waiting for ${what}`);
    await setTimeout(50);
  }
}

async function picture(name) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` });
}

async function choose(text) {
  await page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
  await page.mouse.move(0, 0); // Or the tooltip of what lies below would cover the next target.
}

async function palette(typed, text = typed) {
  await page.locator(".statusbar").click({ position: { x: 500, y: 10 } });
  await page.keyboard.press("F1");
  await box.fill(typed);
  await choose(text);
}

const run = (command) => palette(`>${command}`, command);

async function send(text) {
  await chat.getByLabel("Message").fill(text);
  await chat.getByLabel("Message").press("Enter");
}

const scenes = {
  async "first run"() {
    await page.goto(`${url}?folder=${process.cwd()}`);
    await page.getByRole("button", { name: /Yes, I trust/ }).click();
    await page.locator(".statusbar").getByText("WorkDSH").click();
    await chat.getByText("Describe a task, or select code").waitFor();
    const sash = await page.locator(".part.sidebar").boundingBox();
    await page.mouse.move(sash.x + sash.width, 300);
    await page.mouse.down();
    await page.mouse.move(480, 300);
    await page.mouse.up();
    await send("Hello");
    await chat.locator(".problem", { hasText: "OPENAI_API_KEY" }).getByText("Set API key").click();
    await choose("OpenAI");
    await page.locator(".quick-input-box input[type=password]").fill(key);
    await page.keyboard.press("Enter");
    await chat.locator(".problem").waitFor({ state: "detached" });
    await chat.getByLabel("Message").fill("");
    await run("Notifications: Clear All Notifications");
  },

  async "a code action asks"() {
    await palette("calc.py");
    await line("a * b").click();
    await page.keyboard.press("Control+End");
    await page.keyboard.insertText("# AI: fix the failing test");
    await until("the code action", async () => {
      await page.keyboard.press("Escape");
      await page.keyboard.press("Control+.");
      const action = page.locator(".action-widget").getByText("Do this");
      return action.waitFor({ timeout: 3000 }).then(
        () => true,
        () => false,
      );
    });
    await page.keyboard.press("Enter");
    await chat.locator(".question", { hasText: "git push" }).waitFor();
    await page.locator(".statusbar").getByText("git push").waitFor();
    await line("a + b").waitFor();
    await page.locator(".editor-instance .monaco-editor.focused").waitFor();
  },

  async "the turn ends"() {
    await chat.getByPlaceholder("If you deny").fill("Not yet");
    await chat.getByRole("button", { name: "Deny" }).click();
    await chat.locator("li", { hasText: "Nothing was pushed" }).waitFor();
    await chat.locator(".tool.ok", { hasText: "python3 -m unittest" }).waitFor();
    await chat.getByText("770 tokens").waitFor();
    assert.equal(await chat.locator(".plan .completed").count(), 3);
    assert(await chat.getByText("The failing test calls add.").isHidden());
    assert.match(disk("calc.py"), /a \+ b[^]*# AI: fix the failing test/);
    assert.equal(disk("CHANGES"), "Changes\r\n- add adds.\r\n");
  },

  async "the diff"() {
    await row("Changes", "calc.py").click();
    await page.locator(".monaco-diff-editor .view-line", { hasText: "a - b" }).first().waitFor();
  },

  async "keep one file and undo the other"() {
    await page.locator(".editor-actions").getByRole("button", { name: "Keep" }).click();
    await row("Changes", "calc.py").waitFor({ state: "detached" });
    await row("Changes", "CHANGES").hover();
    await row("Changes", "CHANGES").getByRole("button", { name: "Undo" }).click();
    await until("the undo", () => disk("CHANGES") === "Changes\r\n");
    assert.match(disk("calc.py"), /a \+ b/);
  },

  async "a chat"() {
    await chat.getByLabel("Message").fill("What does multiply do? @test_");
    await chat.getByRole("option", { name: "@test_calc.py" }).click();
    await chat.getByRole("button", { name: "Send" }).click();
    await chat.locator("strong", { hasText: "product" }).waitFor();
    await chat.getByRole("button", { name: "calc.py", exact: true }).first().click();
  },

  async hover() {
    await line("a * b").getByText("return").hover();
    await page.locator(".monaco-hover").getByText("multiply never rounds").waitFor();
  },

  async knowledge() {
    await page.getByRole("button", { name: "Knowledge Section" }).click();
    await row("Knowledge", "Products stay exact").waitFor();
    await run("WorkDSH: Search Knowledge");
    await page.getByPlaceholder("Search the wiki").fill("printed invoice");
    await choose("Products stay exact");
    await line("Rounding happens once").waitFor();
  },

  async "a model's text stays text"() {
    await run("WorkDSH: New Chat");
    await chat.getByRole("button", { name: "scripted" }).click();
    await choose("cheap");
    await chat.getByRole("button", { name: "small" }).waitFor();
    await send("Show me");
    await chat.getByText("<b>plain</b>").waitFor();
    assert.equal(await chat.locator("img, b, a:not([href^=http])").count(), 0);
  },

  async "a task on a selection is stopped"() {
    await palette("data.json");
    await line('"a"').click();
    await page.keyboard.press("Home");
    await page.keyboard.press("Shift+End");
    await page.keyboard.press("Control+Alt+K");
    await page.getByPlaceholder("What should WorkDSH do").fill("Break it");
    await page.keyboard.press("Enter");
    await chat.getByRole("button", { name: "Allow", exact: true }).click();
    await run("View: Show Explorer");
    // The second question waits for this file, so that it comes while the chat is hidden.
    writeFileSync("hidden", "");
    await page
      .locator(".notification-toast")
      .getByRole("button", { name: "Allow", exact: true })
      .click();
    await page.locator(".statusbar").getByText("WorkDSH", { exact: true }).click();
    await chat.getByText("Thinking").waitFor();
    await chat.getByRole("button", { name: "Stop" }).click();
    await chat.getByRole("button", { name: "Resume" }).waitFor();
  },

  async "all its changes are reviewed and undone"() {
    await row("Changes", "new.txt").waitFor();
    await run("WorkDSH: Review Changes");
    await page.locator(".multiDiffEditor .view-line", { hasText: "# second" }).first().waitFor();
    await picture("all changes");
    await run("WorkDSH: Undo the Last Turn");
    await until("the undo", () => !existsSync("new.txt") && disk("data.json") === '{"a": 1}\n');
    await until("the undo", () => disk("calc.py").endsWith("# first\n"));
  },

  async "an earlier session"() {
    await run("WorkDSH: Open Session");
    await choose("fix the failing test");
    await chat.getByText("Nothing was pushed").waitFor();
  },

  async "the settings complete"() {
    await run("WorkDSH: Open Settings File");
    await line('"provider"').click();
    await page.keyboard.press("Control+Home");
    await page.keyboard.press("End");
    await page.keyboard.type('"maxR');
    await page.keyboard.press("Control+Space");
    await page.locator(".suggest-widget").getByText("maxRounds").first().waitFor();
  },

  async "the walk-through"() {
    await run("Welcome: Open Walkthrough");
    await box.fill("WorkDSH");
    await choose("Get Started with WorkDSH");
    await page.getByText("See what it learns").waitFor();
  },
};

try {
  for (const [name, play] of Object.entries(scenes)) {
    console.error(name);
    await play().finally(() => picture(name));
  }
} finally {
  await browser.close();
}
