/** What other extensions report in a document, for the agent to see what it broke. */

import * as vscode from "vscode";
import type { Diagnostic, LanguageClient, Middleware, Range } from "vscode-languageclient/node";
import { openDocument } from "./files";
import { nextEvent } from "./waiting";

/** A checker that finds nothing new may say nothing, so the wait needs an end. */
const MAX_WAIT_MS = 1500;
/** Many checkers report in steps: first nothing or the syntax, then the types. */
const SETTLE_MS = 250;

export function toRange({ start, end }: vscode.Range): Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export class Problems implements vscode.Disposable {
  private readonly own = new WeakSet<vscode.Diagnostic>();
  /** The version that each document's diagnostics are about. */
  private readonly checked = new WeakMap<vscode.TextDocument, number>();
  /** VS Code does not tell which languages have a checker. These were seen to. */
  private readonly languages = new Set<string>();

  private readonly listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    for (const document of uris.flatMap((uri) => openDocument(uri.toString()) ?? [])) {
      this.checked.set(document, document.version);
      if (this.list(document.uri).length > 0) this.languages.add(document.languageId);
    }
  });

  readonly middleware: Middleware = {
    handleDiagnostics: (uri, diagnostics, next) => {
      for (const diagnostic of diagnostics) this.own.add(diagnostic);
      next(uri, diagnostics);
    },
  };

  serve(client: LanguageClient): void {
    client.onRequest("workdsh/diagnostics", async ({ uri }: { uri: string }) => {
      const document = openDocument(uri);
      if (document) await this.caughtUp(document);
      return this.list(vscode.Uri.parse(uri));
    });
  }

  list(uri: vscode.Uri, within?: vscode.Range): Diagnostic[] {
    const touches = ({ start, end }: vscode.Range) =>
      !within || (start.line <= within.end.line && end.line >= within.start.line);
    return vscode.languages
      .getDiagnostics(uri)
      .filter((diagnostic) => !this.own.has(diagnostic) && touches(diagnostic.range))
      .map(({ range, severity, source, message }) => ({
        range: toRange(range),
        severity: ([1, 2, 3, 4] as const)[severity],
        source,
        message,
      }));
  }

  dispose(): void {
    this.listener.dispose();
  }

  private async caughtUp(document: vscode.TextDocument): Promise<void> {
    const { languageId, uri, version } = document;
    const isChecked = this.languages.has(languageId) || hasExtension(languageId);
    if (!isChecked || this.checked.get(document) === version) return;
    const isThis = ({ uris }: vscode.DiagnosticChangeEvent) =>
      uris.some((changed) => changed.toString() === uri.toString());
    const report = (ms: number) => nextEvent(vscode.languages.onDidChangeDiagnostics, isThis, ms);
    const deadline = Date.now() + MAX_WAIT_MS;
    let more = await report(MAX_WAIT_MS);
    while (more && Date.now() < deadline) more = await report(SETTLE_MS);
    this.checked.set(document, version);
  }
}

function hasExtension(language: string): boolean {
  // Built-in extensions start for prose too, and report no errors in it.
  if (language === "markdown" || language === "plaintext") return false;
  return vscode.extensions.all.some((extension) => {
    const manifest = extension.packageJSON as { activationEvents?: string[] };
    return manifest.activationEvents?.includes(`onLanguage:${language}`);
  });
}
