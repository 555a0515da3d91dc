/**
 * WorkDSH for VS Code. The agent is in the language server; the extension only connects and draws.
 *
 * `server` runs the client, with `files` and `problems` answering its requests. `chat` (with
 * ../webview), `changes` and `knowledge` are the side bar's views. This file wires the commands.
 */

import * as vscode from "vscode";
import { Changes } from "./changes";
import { Chat } from "./chat";
import { Knowledge } from "./knowledge";
import type { Change, Page } from "./protocol";
import { report, Server } from "./server";
import { askForKey, openSettings } from "./settings";
import { showStatus } from "./status";

let active: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (active = new Server(context));
  const chat = new Chat(context, server);
  const changes = new Changes(context, server);
  const knowledge = new Knowledge(context, server);

  server.shownHere
    .set("workdsh.chat", ({ session, uri }) => chat.open(session, uri))
    .set("workdsh.review", (target) => changes.review(target))
    .set("workdsh.undo", (target) => changes.undoAll(target));

  // The language client registers the server's own commands, so these have other names.
  const commands: Record<string, (argument: never) => unknown> = {
    task: () => askForTask(server, chat),
    newChat: () => chat.open(),
    pickSession: () => pickSession(server, chat),
    pickModel: () => pickModel(chat),
    stop: () => server.execute("cancel", chat.target),
    resumeTurn: () => server.execute("resume", chat.target),
    reviewChanges: () => changes.review(chat.target),
    keepFile: (file: Change | vscode.Uri) => changes.keep(file),
    undoFile: (file: Change | vscode.Uri) => changes.undo(file),
    keepAll: () => changes.keep(),
    undoAll: () => changes.undoAll(chat.target),
    searchKnowledge: () => knowledge.search(),
    learnNow: () => server.execute("forge.run"),
    forgetPage: (page: Page) => knowledge.forget(page),
    openDashboard: async () => {
      const { url } = await server.execute("dashboard", { show: false });
      await vscode.env.openExternal(vscode.Uri.parse(url));
    },
    setKey: async () => (await askForKey(context)) && server.restart(),
    openSettings,
    restart: () => server.restart(),
  };
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`workdsh.${name}`, (argument: never) =>
        report(run(argument)),
      ),
    ),
    showStatus(server, chat),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("workdsh.executable")) report(server.restart());
    }),
  );
}

export async function deactivate(): Promise<void> {
  await active?.stop();
}

async function askForTask(server: Server, chat: Chat): Promise<void> {
  const place = chat.place();
  const task = await vscode.window.showInputBox({ placeHolder: "What should WorkDSH do here?" });
  if (task?.trim()) await server.execute("run", { ...place, task });
}

async function pickSession(server: Server, chat: Chat): Promise<void> {
  const items = server.execute("sessions", { limit: 200 }).then((sessions) =>
    sessions.map(({ id, title, updated, running }) => ({
      id,
      label: title,
      description: running
        ? "running"
        : new Date(updated).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    })),
  );
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: "Open a session" });
  if (chosen) await chat.open(chosen.id);
}

async function pickModel(chat: Chat): Promise<void> {
  const items = (await chat.models()).map(({ name, model, current }) => ({
    label: name,
    description: current ? `${model} (in use)` : model,
  }));
  const placeHolder = "Choose a model. The settings file lists them under `models`.";
  const chosen = await vscode.window.showQuickPick(items, { placeHolder });
  if (chosen) await chat.models(chosen.label);
}
