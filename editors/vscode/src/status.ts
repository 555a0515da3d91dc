/** The status-bar item, and the notifications for what happens while the chat is out of sight. */

import * as vscode from "vscode";
import { CHAT_VIEW, type Chat } from "./chat";
import type { EventOf } from "./protocol";
import { report, withoutLinks, type Server } from "./server";

const ANSWERS = { Allow: "once", "Allow for Session": "session", Deny: "no" } as const;
const MAX_NOTIFIED = 300;

export function showStatus(server: Server, chat: Chat): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("workdsh", vscode.StatusBarAlignment.Right);
  item.name = "WorkDSH";
  /** The session of each open question. */
  const questions = new Map<string, string | undefined>();
  const draw = (isUp: boolean) => {
    const [icon, tooltip] = !isUp
      ? ["debug-disconnect", "The server is not running. Click to start it."]
      : questions.size > 0
        ? ["question", "WorkDSH waits for your answer"]
        : server.running.size > 0
          ? ["loading~spin", "WorkDSH is working"]
          : ["sparkle", "Open the WorkDSH chat"];
    item.text = `$(${icon}) WorkDSH`;
    item.tooltip = tooltip;
    item.command = isUp ? `${CHAT_VIEW}.focus` : "workdsh.restart";
    item.backgroundColor =
      questions.size > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  server.onState((isUp) => {
    questions.clear();
    draw(isUp);
  });
  server.onEvent((event) => {
    if (event.type === "approval") {
      questions.set(event.id, event.session);
      if (!chat.shows(event.session)) report(ask(server, chat, event));
    } else if (event.type === "answered") {
      questions.delete(event.id);
    } else if (event.type === "turn_ended") {
      for (const [id, session] of questions) if (session === event.session) questions.delete(id);
      if (!chat.shows(event.session) && event.outcome !== "cancelled") report(tell(chat, event));
    } else if (event.type !== "turn_started") {
      return;
    }
    draw(true);
  });
  return item;
}

async function ask(server: Server, chat: Chat, question: EventOf<"approval">): Promise<void> {
  const { id, session, root, title, reason } = question;
  // A notification joins lines and cuts long text, and nobody should allow what they cannot read.
  const fits = title.length <= MAX_NOTIFIED && !title.includes("\n");
  const labels = fits ? (Object.keys(ANSWERS) as (keyof typeof ANSWERS)[]) : [];
  const text = withoutLinks(`${title}? ${reason}`);
  const label = await vscode.window.showWarningMessage(text, ...labels, "Open Chat");
  if (label === "Open Chat") await chat.open(session, root);
  else if (label)
    await server.execute("answer", { id, session, uri: root, answer: ANSWERS[label] });
}

async function tell(chat: Chat, { session, root, text }: EventOf<"turn_ended">): Promise<void> {
  const opening = withoutLinks(text.trim().split("\n", 1)[0] ?? "");
  if (await vscode.window.showInformationMessage(opening, "Open Chat"))
    await chat.open(session, root);
}
