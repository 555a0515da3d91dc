/** Opening, saving and deleting documents for the server, with no change of focus. */

import * as vscode from "vscode";
import type { LanguageClient, Middleware } from "vscode-languageclient/node";
import { nextEvent } from "./waiting";

/** VS Code reloads a changed file when its watcher notices. It says nothing if the text is the same. */
const RELOAD_MS = 1000;

/** Each request has one of the two, or neither. */
interface Params {
  uri: string;
  uris: string[];
}

export function openDocument(uri: string): vscode.TextDocument | undefined {
  const wanted = vscode.Uri.parse(uri).toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === wanted);
}

export class Files {
  /** When each document was last known to match its file. */
  private readonly synced = new WeakMap<vscode.TextDocument, number>();
  private readonly started = Date.now();
  /** An answer must not overtake the notifications that it promises. */
  private sent: Promise<unknown> = Promise.resolve();

  readonly middleware: Middleware = {
    didOpen: (document, next) => this.track(document, next(document)),
    didSave: (document, next) => this.track(document, next(document)),
    didChange: (change, next) => this.track(change.document, next(change)),
  };

  serve(client: LanguageClient): void {
    const on = (method: string, answer: (params: Params) => Promise<unknown>) =>
      client.onRequest(`workdsh/${method}`, async (params: Params) => {
        const result = await answer(params);
        await this.sent;
        return result ?? null;
      });
    on("open", async ({ uri }) => {
      await this.reloaded(await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)));
    });
    on("refresh", async () => {
      await Promise.all(vscode.workspace.textDocuments.map((document) => this.reloaded(document)));
    });
    on("save", async ({ uris }) => {
      const saved = await Promise.all(uris.map(save));
      return { failed: uris.filter((_, index) => !saved[index]) };
    });
    on("delete", async ({ uri }) => {
      const [file, edit] = [vscode.Uri.parse(uri), new vscode.WorkspaceEdit()];
      edit.deleteFile(file, { ignoreIfNotExists: true });
      if (!(await vscode.workspace.applyEdit(edit)))
        throw new Error(`Cannot delete ${file.fsPath}.`);
    });
  }

  private track(document: vscode.TextDocument, sending: Promise<void>): Promise<void> {
    this.synced.set(document, Date.now());
    this.sent = Promise.allSettled([this.sent, sending]).then(() => undefined);
    return sending;
  }

  private async reloaded(document: vscode.TextDocument): Promise<void> {
    if (document.isDirty || document.uri.scheme !== "file") return;
    const changed = await vscode.workspace.fs.stat(document.uri).then(
      ({ mtime }) => mtime,
      () => 0,
    );
    if (changed <= (this.synced.get(document) ?? this.started)) return;
    const isThis = (change: vscode.TextDocumentChangeEvent) => change.document === document;
    await nextEvent(vscode.workspace.onDidChangeTextDocument, isThis, RELOAD_MS);
    this.synced.set(document, Date.now());
  }
}

async function save(uri: string): Promise<boolean> {
  const document = openDocument(uri);
  // Saving an untitled document would open a dialog.
  return !document?.isDirty || (!document.isUntitled && (await document.save()));
}
