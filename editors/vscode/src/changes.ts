/** The files that the last turn changed, each to compare, and to keep or undo. */

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Change, Target } from "./protocol";
import { report, withoutLinks, type Server } from "./server";

const BEFORE = "workdsh-before";

export class Changes
  implements vscode.TreeDataProvider<Change>, vscode.TextDocumentContentProvider
{
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private files: Change[] = [];
  private someKept = false;
  private target: Target = {};
  /** Tells one turn's earlier texts from another's, since VS Code caches them by URI. */
  private turn = 0;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    context.subscriptions.push(
      this.changed,
      vscode.window.registerTreeDataProvider("workdsh.changesView", this),
      vscode.workspace.registerTextDocumentContentProvider(BEFORE, this),
    );
    const editing = new Set<string | undefined>();
    server.onEvent((event) => {
      if (event.type === "tool_finished" && event.diff) editing.add(event.session);
      if (event.type === "turn_ended" && editing.delete(event.session)) {
        report(this.load({ session: event.session, uri: event.root }));
      }
      if (event.type === "undone" && event.session === this.target.session) {
        report(this.drop(({ path }) => event.paths.includes(path)));
      }
    });
  }

  getChildren(): Change[] {
    return this.files;
  }

  getTreeItem(change: Change): vscode.TreeItem {
    const [before, after] = this.sides(change);
    const item = new vscode.TreeItem(after);
    const folder = posix.dirname(change.path).replace(/^\.$/, "");
    item.description = `${folder} ${change.before === null ? "new" : ""}`.trim();
    const title = `${posix.basename(change.path)} (WorkDSH's changes)`;
    item.command = { command: "vscode.diff", title, arguments: [before, after, title] };
    return item;
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return (
      this.files.find((change) => this.sides(change)[0].toString() === uri.toString())?.before ?? ""
    );
  }

  /** Compares all the files in one editor. */
  async review(target: Target): Promise<void> {
    if (this.files.length === 0) await this.load(target);
    if (this.files.length === 0) throw new Error("The last turn changed no files.");
    const rows = this.files.map((change) => [this.sides(change)[1], ...this.sides(change)]);
    await vscode.commands.executeCommand("vscode.changes", "WorkDSH's changes", rows);
  }

  /** Keeps one file, or all. The edits are in place already, so that only ends their review. */
  async keep(file?: Change | vscode.Uri): Promise<void> {
    this.someKept = true;
    const kept = file && this.find(file);
    await this.drop((change) => !file || change === kept);
  }

  /** Takes back one file's edits. */
  async undo(file: Change | vscode.Uri): Promise<void> {
    const change = this.find(file);
    if (change) await this.takeBack({ ...this.target, path: change.path });
  }

  /** Leaves alone the files that were kept. */
  async undoAll(target: Target): Promise<void> {
    if (this.files.length === 0) await this.takeBack(target);
    else if (!this.someKept) await this.takeBack(this.target);
    else for (const change of this.files) await this.undo(change);
  }

  private async takeBack(what: object): Promise<void> {
    const { message } = await this.server.execute("undo", what);
    void vscode.window.showInformationMessage(withoutLinks(message));
  }

  private find(file: Change | vscode.Uri): Change | undefined {
    if (!(file instanceof vscode.Uri)) return file;
    return this.files.find((change) => this.sides(change)[1].toString() === file.toString());
  }

  private sides(change: Change): [before: vscode.Uri, after: vscode.Uri] {
    const after = vscode.Uri.parse(change.uri);
    return [after.with({ scheme: BEFORE, query: String(this.turn) }), after];
  }

  private async load(target: Target): Promise<void> {
    const { session, files } = await this.server.execute("review", { ...target, show: false });
    this.target = { ...target, session };
    this.turn += 1;
    this.someKept = false;
    this.show(files);
  }

  private async drop(isDone: (change: Change) => boolean): Promise<void> {
    const done = this.files.filter(isDone).map((change) => this.sides(change)[0].toString());
    this.show(this.files.filter((change) => !isDone(change)));
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const isOver = ({ input, isDirty }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff &&
      !isDirty &&
      done.includes(input.original.toString());
    await vscode.window.tabGroups.close(tabs.filter(isOver), true);
  }

  private show(files: Change[]): void {
    this.files = files;
    this.changed.fire(undefined);
    const uris = files.map((change) => this.sides(change)[1]);
    void vscode.commands.executeCommand("setContext", "workdsh.changed", uris);
    // The view stays once it has appeared: removing it would make VS Code resize the chat.
    void vscode.commands.executeCommand("setContext", "workdsh.hadChanges", true);
  }
}
