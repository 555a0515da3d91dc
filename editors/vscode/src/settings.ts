/** API keys, which live in secret storage, and the way to the settings file. */

import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

const SECRET = "keys";
const PROVIDERS = ["DeepSeek", "OpenAI", "Anthropic", "Gemini", "OpenRouter"];
const FIRST_SETTINGS = `{
  // With a DeepSeek key, nothing is needed here. For another model, write for example:
  // "model": { "provider": "ollama", "name": "qwen3" }
}
`;

/** By the environment variable in which the server gets each. */
export async function storedKeys(
  context: vscode.ExtensionContext,
): Promise<Record<string, string>> {
  const keys = JSON.parse((await context.secrets.get(SECRET)) ?? "{}") as Record<string, string>;
  void vscode.commands.executeCommand("setContext", "workdsh.hasKey", Object.keys(keys).length > 0);
  return keys;
}

/** Says whether a key was changed. */
export async function askForKey(context: vscode.ExtensionContext): Promise<boolean> {
  const keys = await storedKeys(context);
  const choices = PROVIDERS.map((label) => {
    const variable = `${label.toUpperCase()}_API_KEY`;
    return { label, variable, description: variable in keys ? "a key is stored" : "" };
  });
  const provider = await vscode.window.showQuickPick(choices, { title: "Whose API key?" });
  if (!provider) return false;
  const key = await vscode.window.showInputBox({
    title: `API key for ${provider.label}`,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove the stored key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return false;
  const changed = { ...keys, [provider.variable]: key.trim() || undefined };
  await context.secrets.store(SECRET, JSON.stringify(changed));
  if (key && provider.label !== PROVIDERS[0]) {
    const setting = `"model": {"provider": "${provider.label.toLowerCase()}", "name": "…"}`;
    void vscode.window
      .showInformationMessage(
        `To use this key, the settings need ${setting}.`,
        "Open Settings File",
      )
      .then((open) => open && vscode.commands.executeCommand("workdsh.openSettings"));
  }
  return true;
}

export async function openSettings(): Promise<void> {
  const path = process.env.WORKDSH_CONFIG || join(homedir(), ".workdsh", "config.json");
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, FIRST_SETTINGS, { flag: "wx", mode: 0o600 }).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  });
  await vscode.window.showTextDocument(vscode.Uri.file(path));
}
