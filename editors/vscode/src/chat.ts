/** The side bar's chat. It shows one session, and follows the task that started last. */

import * as vscode from "vscode";
import { toRange } from "./problems";
import type { Event, FromView, Results, Target, ToView } from "./protocol";
import { activeFolder, describe, report, type Server } from "./server";

export const CHAT_VIEW = "workdsh.chatView";

export class Chat implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  /** The session on show, and its project. A new chat has neither. */
  target: Target = {};
  /** Events that came while the session's earlier ones were being fetched. */
  private held?: Event[];
  /** The number of the last event that was fetched, and of the last that came by itself. */
  private fetched = 0;
  private heard = 0;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    const webviewOptions = { retainContextWhenHidden: true };
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(CHAT_VIEW, this, { webviewOptions }),
      vscode.window.onDidChangeActiveTextEditor(() => this.showPlace()),
      vscode.window.onDidChangeTextEditorSelection(() => this.showPlace()),
      server.onEvent((event) => this.follow(event)),
      server.onState((isUp) => {
        if (isUp) report(this.load());
      }),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.context.extensionUri, "dist");
    const { webview } = view;
    const asset = (name: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
    const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}; base-uri 'none'; form-action 'none'`;
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [dist] };
    webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${asset("chat.css")}"></head>
      <body><script src="${asset("chat.js")}"></script></body></html>`;
    webview.onDidReceiveMessage((message: FromView) => report(this.receive(message)));
    view.onDidDispose(() => (this.view = undefined));
    this.view = view;
  }

  shows(session?: string): boolean {
    return this.view?.visible === true && session === this.target.session;
  }

  /** Shows a session, or an empty chat, and puts the cursor in it. */
  async open(session?: string, uri = activeFolder()): Promise<void> {
    this.target = session ? { session, uri } : {};
    await Promise.all([this.load(), vscode.commands.executeCommand(`${CHAT_VIEW}.focus`)]);
    this.post({ kind: "focus" });
  }

  /** Where the user is, as `workdsh.run` takes it. */
  place(): object {
    const editor = activeEditor();
    if (!editor) return {};
    const { document, selection } = editor;
    const diagnostics = this.server.problems.list(document.uri, selection);
    return { uri: document.uri.toString(), range: toRange(selection), diagnostics };
  }

  /** Lists the models, after switching to `name` if there is one. */
  async models(name?: string): Promise<Results["model"]["models"]> {
    const { models } = await this.server.execute("model", { ...this.target, name });
    const text = models.find(({ current }) => current)?.model ?? "";
    this.post({ kind: "label", of: "model", text });
    return models;
  }

  private post(message: ToView): void {
    void this.view?.webview.postMessage(message);
  }

  private showPlace(): void {
    const editor = activeEditor();
    let text = editor?.document.uri.path.split("/").pop() ?? "";
    if (editor && !editor.selection.isEmpty) {
      const { start, end } = editor.selection;
      text += `:${start.line + 1}` + (end.line > start.line ? `-${end.line + 1}` : "");
    }
    this.post({ kind: "label", of: "place", text });
  }

  private follow(event: Event): void {
    if (event.type === "turn_started" && event.session !== this.target.session) {
      this.target = { session: event.session, uri: event.root };
      report(this.load());
    }
    const reveal = vscode.workspace.getConfiguration("workdsh").get<boolean>("revealChat");
    if (event.type === "command_reply" || (event.type === "turn_started" && reveal)) {
      if (this.view) this.view.show(true);
      else void vscode.commands.executeCommand(`${CHAT_VIEW}.focus`, { preserveFocus: true });
    }
    if (this.held) this.held.push(event);
    else if (this.isNews(event)) this.post({ kind: "event", event });
    if (event.type === "command_reply") this.showModel();
  }

  /** The journal can be ahead of the events that are on their way, so some were fetched already. */
  private isNews(event: Event): boolean {
    this.heard = event.seq ?? this.heard;
    if (event.type !== "command_reply" && event.session !== this.target.session) return false;
    if (event.type === "text" || event.type === "reasoning") return this.heard >= this.fetched;
    return (event.seq ?? Infinity) > this.fetched;
  }

  private async load(): Promise<void> {
    if (!this.view) return;
    const { target } = this;
    const held: Event[] = (this.held = []);
    try {
      const stored = target.session ? await this.server.execute("events", target) : [];
      if (this.held !== held) return;
      this.fetched = stored.at(-1)?.seq ?? 0;
      const fresh = held.filter((event) => this.isNews(event));
      const running = this.server.running.has(target.session);
      this.post({ kind: "session", events: [...stored, ...fresh], running });
    } finally {
      if (this.held === held) this.held = undefined;
    }
    this.showModel();
  }

  private showModel(): void {
    // The server has its own message about faulty settings.
    this.models().catch((error: unknown) => this.server.log.warn(describe(error)));
  }

  private async receive(message: FromView): Promise<unknown> {
    const { server, target } = this;
    switch (message.kind) {
      case "ready":
        this.showPlace();
        return this.load();
      case "command":
        return vscode.commands.executeCommand(`workdsh.${message.name}`);
      case "send":
        return this.send(message.text, message.withPlace);
      case "answer":
        return server.execute("answer", {
          ...target,
          id: message.id,
          answer: message.answer,
          reason: message.reason,
        });
      case "complete": {
        const items = await server.execute("complete", { ...target, text: message.typed });
        this.post({ kind: "completions", typed: message.typed, items });
        return;
      }
      case "open":
        return openPath(target.uri ?? activeFolder(), message.path);
    }
  }

  private async send(task: string, withPlace: boolean): Promise<void> {
    // A file of another project would send the task there, away from this session.
    const isHere = !this.target.uri || sameFolder(this.target.uri, activeFolder());
    try {
      const place = withPlace && isHere ? this.place() : {};
      await this.server.execute("run", { ...this.target, ...place, task });
    } catch (error) {
      this.post({ kind: "refused", text: task, reason: describe(error) });
    }
  }
}

function activeEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && ["file", "untitled"].includes(editor.document.uri.scheme) ? editor : undefined;
}

function sameFolder(one: string, other?: string): boolean {
  const [first, second] = [one, other ?? one].map((uri) =>
    vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(uri)),
  );
  return first === second;
}

/** Opens a link such as `src/main.rs#L12`. */
async function openPath(root: string | undefined, link: string): Promise<void> {
  if (!root) return;
  const [, path = link, line] = /^(.*?)(?:(?:#L|:)(\d+)[-:\dL]*)?$/.exec(link) ?? [];
  const place = new vscode.Position(Math.max(0, Number(line ?? 1) - 1), 0);
  const options = line ? { selection: new vscode.Range(place, place) } : {};
  const folder = vscode.Uri.parse(root);
  const relative = path.startsWith(`${folder.path}/`) ? path.slice(folder.path.length) : path;
  await vscode.window.showTextDocument(vscode.Uri.joinPath(folder, relative), options);
}
