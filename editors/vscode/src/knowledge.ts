/** The project's wiki and skills: a tree of them, and a picker that searches as you type. */

import * as vscode from "vscode";
import type { Page } from "./protocol";
import { activeFolder, report, type Server } from "./server";

/** A longer tree is of no use to read. The search covers every page. */
const MAX_LISTED = 500;
const GROUPS = { wiki: { label: "Wiki", icon: "book" }, skill: { label: "Skills", icon: "tools" } };

type Node = Page | { kind: Page["kind"]; pages: Page[] };

export class Knowledge implements vscode.TreeDataProvider<Node> {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    const refresh = () => this.changed.fire(undefined);
    const watcher = vscode.workspace.createFileSystemWatcher(
      "**/{.dsh/knowledge-forge/wiki,.dsh/skills,.agents/skills}/**",
    );
    let folder = activeFolder();
    context.subscriptions.push(
      this.changed,
      watcher,
      vscode.window.registerTreeDataProvider("workdsh.knowledgeView", this),
      vscode.window.onDidChangeActiveTextEditor(() => {
        if (folder !== activeFolder()) refresh();
        folder = activeFolder();
      }),
    );
    for (const event of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete])
      event(refresh);
    server.onEvent(({ type }) => {
      // A turn's edits can make a page stale.
      if (type === "learned" || type === "turn_ended" || type === "undone") refresh();
    });
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    if (parent) return "pages" in parent ? parent.pages : [];
    if (!activeFolder()) return [];
    const pages = await this.server.execute("search", {
      query: "",
      limit: MAX_LISTED,
      show: false,
    });
    return (["wiki", "skill"] as const)
      .map((kind) => ({ kind, pages: pages.filter((page) => page.kind === kind) }))
      .filter((group) => group.pages.length > 0);
  }

  getTreeItem(node: Node): vscode.TreeItem {
    if ("pages" in node) {
      return new vscode.TreeItem(GROUPS[node.kind].label, vscode.TreeItemCollapsibleState.Expanded);
    }
    return Object.assign(new vscode.TreeItem(node.title), {
      description: node.stale ? "stale" : "",
      tooltip: node.snippet,
      iconPath: icon(node),
      contextValue: "page",
      command: { command: "vscode.open", title: "Open", arguments: [vscode.Uri.parse(node.uri)] },
    });
  }

  /** "Go to Symbol" would send only the first word, and filter the results again by title. */
  search(): void {
    const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { page: Page }>();
    picker.placeholder = "Search the wiki and the skills";
    const find = async (query: string) => {
      picker.busy = true;
      const pages = await this.server
        .execute("search", { query, limit: 50, show: false })
        .finally(() => (picker.busy = false));
      if (query !== picker.value) return;
      picker.items = pages.map((page) => ({
        page,
        label: page.title,
        description: page.stale ? "stale" : "",
        detail: page.snippet,
        iconPath: icon(page),
        alwaysShow: true,
      }));
    };
    picker.onDidChangeValue((query) => report(find(query)));
    picker.onDidAccept(() => {
      const page = picker.selectedItems[0]?.page;
      if (page) report(vscode.window.showTextDocument(vscode.Uri.parse(page.uri)));
      picker.hide();
    });
    picker.onDidHide(() => {
      picker.dispose();
    });
    picker.show();
    report(find(""));
  }

  async forget({ id, title, uri }: Page): Promise<void> {
    const options = { modal: true, detail: "Its file is deleted." };
    if (await vscode.window.showWarningMessage(`Forget "${title}"?`, options, "Forget")) {
      await this.server.execute("forge.forget", { id, uri });
    }
  }
}

function icon(page: Page): vscode.ThemeIcon {
  return new vscode.ThemeIcon(page.stale ? "warning" : GROUPS[page.kind].icon);
}
