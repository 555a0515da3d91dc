/** The language server: starting it, giving it commands and hearing its events. */

import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import type { ClientCapabilities, StaticFeature } from "vscode-languageclient/node";
import { Files } from "./files";
import { Problems } from "./problems";
import type { Event, Results, Target } from "./protocol";
import { storedKeys } from "./settings";

const pluginCapabilities: StaticFeature = {
  fillClientCapabilities(capabilities: ClientCapabilities) {
    capabilities.experimental = { workdsh: { events: true, files: true, chat: true } };
  },
  initialize() {},
  clear() {},
  getState: () => ({ kind: "static" }),
};

export class Server {
  private readonly events = new vscode.EventEmitter<Event>();
  private readonly states = new vscode.EventEmitter<boolean>();
  readonly onEvent = this.events.event;
  /** Tells whether the server is up now. */
  readonly onState = this.states.event;
  /** The sessions that have a turn running. */
  readonly running = new Set<string | undefined>();
  /** The code actions whose result the extension shows better than the server can, by command. */
  readonly shownHere = new Map<string, (target: Target) => unknown>();
  readonly log = vscode.window.createOutputChannel("WorkDSH", { log: true });
  readonly problems = new Problems();
  private readonly files = new Files();
  private client: Promise<LanguageClient>;

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(this.events, this.states, this.log, this.problems);
    this.client = this.start();
  }

  async restart(): Promise<void> {
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async stop(): Promise<void> {
    // A server that did not start has been reported, and needs no stopping.
    await this.client.then((client) => client.dispose()).catch(() => undefined);
  }

  /** Runs the command `workdsh.<name>`, by default in the project of the active editor. */
  async execute<Name extends keyof Results>(
    name: Name,
    options: object = {},
  ): Promise<Results[Name]> {
    const client = await this.client;
    const params = { command: `workdsh.${name}`, arguments: [{ uri: activeFolder(), ...options }] };
    return (await client.sendRequest(ExecuteCommandRequest.type, params)) as Results[Name];
  }

  private async start(): Promise<LanguageClient> {
    const bundled = process.platform === "win32" ? "bin/workdsh.exe" : "bin/workdsh";
    const command =
      vscode.workspace.getConfiguration("workdsh").get<string>("executable") ||
      this.context.asAbsolutePath(bundled);
    const env = { ...process.env, ...(await storedKeys(this.context)) };
    const client = new LanguageClient(
      "workdsh",
      "WorkDSH",
      { command, args: ["lsp"], options: { env } },
      {
        documentSelector: [{ scheme: "file" }, { scheme: "untitled" }],
        outputChannel: this.log,
        middleware: {
          ...this.files.middleware,
          ...this.problems.middleware,
          executeCommand: (name, values, next): unknown => {
            const target = (values[0] ?? {}) as Target & { send?: string };
            const show = target.send ? undefined : this.shownHere.get(name);
            return show ? show(target) : next(name, values);
          },
        },
      },
    );
    client.registerFeature(pluginCapabilities);
    this.files.serve(client);
    this.problems.serve(client);
    client.onNotification("workdsh/event", (event: Event) => {
      if (event.type === "turn_started") this.running.add(event.session);
      if (event.type === "turn_ended") this.running.delete(event.session);
      this.events.fire(event);
    });
    client.onDidChangeState(({ newState }) => {
      this.running.clear();
      this.states.fire(newState === State.Running);
    });
    await client.start();
    return client;
  }
}

export function activeFolder(): string | undefined {
  const uri = vscode.window.activeTextEditor?.document.uri;
  const folder = uri && vscode.workspace.getWorkspaceFolder(uri);
  const loneFile = uri?.scheme === "file" ? uri : undefined;
  return ((folder ?? vscode.workspace.workspaceFolders?.[0])?.uri ?? loneFile)?.toString();
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A notification makes a link of `[text](command:...)`, so the model's words must not form one. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** Lets work run on, and shows its failure. */
export function report(work: unknown): void {
  Promise.resolve(work).catch((error: unknown) => {
    void vscode.window.showErrorMessage(withoutLinks(describe(error)));
  });
}
